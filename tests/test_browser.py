"""Every page of a freshly built book, opened from disk in a real browser."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import autorec_lite as al
import demo

ROOT = Path(__file__).parents[1]
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
PHONE, LAPTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
REPOSITORY = "https://github.com/OWNER/NAME"  # only ever compared as text

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")

# An unknown command is drawn in red, and is not marked as an error.
FAULTS = """async () => {
    await window.MathJax?.startup?.promise;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const bad = all('mjx-merror, [data-mjx-error], [mathcolor="red"]');
    const undrawn = all('.math').filter((node) => !node.querySelector('mjx-container'));
    const page = document.documentElement;
    const edge = (node) => node.getBoundingClientRect().right;
    const cut = all('mjx-math').filter((node) => edge(node) > edge(node.closest('article')) + 1);
    // A figure's smallest text is 12 px at its full size.
    const isSmall = (img) => img.width < img.naturalWidth * 9 / 12;
    const small = all('article img').filter((img) => isSmall(img) && (img.click(), isSmall(img)));
    const verdicts = all('#findings td:nth-child(2)');
    const hidden = verdicts.filter((cell) => edge(cell) > page.clientWidth);
    return [
        ...cut.map((node) => `cut: ${edge(node)} px, ${node.parentNode.textContent}`),
        ...small.map((img) => `small: ${img.src}`),
        ...hidden.map((cell) => `verdict: ${cell.parentNode.textContent}`),
        ...[...bad, ...undrawn].map((node) => `maths: ${node.textContent}`),
        ...all('img').filter((img) => !img.naturalWidth).map((img) => `image: ${img.src}`),
        ...(page.scrollWidth > page.clientWidth ? [`sideways: ${page.scrollWidth} px`] : []),
    ];
}"""
WIDE_CODE = """() => {
    document.querySelectorAll('details').forEach((details) => (details.open = true));
    // The column is too wide until the sidebar has slid in.
    document.getAnimations().forEach((animation) => animation.finish());
    const all = [...document.querySelectorAll('article pre')];
    // Printed text may wrap, but code should fit without that.
    all.filter((pre) => !pre.closest('.output')).forEach((pre) => (pre.style.whiteSpace = 'pre'));
    const wide = all.filter((code) => code.scrollWidth > code.clientWidth + 1);
    return wide.map((code) => `code: ${code.textContent.slice(0, 40)}`);
}"""
LINKS = "() => [...new Set([...document.links].map((link) => link.href))]"
LISTS = """(lists) => lists.map((list) =>
    [...list.children].map((row) => [...row.children].map((part) => part.textContent))
)"""


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    make = ["make", "book", f"BOOK={folder}", f"VENV={sys.prefix}", "READY="]
    environment = os.environ | {"REPOSITORY": REPOSITORY, "BRANCH": "launch"}
    subprocess.run(make, cwd=ROOT, env=environment, check=True)
    return folder / "_build" / "html"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@cache
def anchors(path):
    return {tag["id"] for tag in BeautifulSoup(path.read_bytes(), "html.parser").select("[id]")}


def is_broken(link):
    address = urlsplit(link)
    path, anchor = Path(url2pathname(address.path)), unquote(address.fragment)
    return address.scheme == "file" and not (
        path.is_file() and (not anchor or anchor in anchors(path))
    )


@pytest.fixture(scope="module")
def faults_of(browser):
    """Call it with a page's path. One tab visits them all, and so loads the scripts once."""
    faults = []

    def refuse(route):
        faults.append(f"network: {route.request.url}")
        route.abort()

    def visit(path):
        faults.clear()
        page.set_viewport_size(PHONE)
        page.goto(path.as_uri())
        faults.extend(page.evaluate(FAULTS))
        page.set_viewport_size(LAPTOP)
        faults.extend(page.evaluate(WIDE_CODE))
        return faults + [f"link: {link}" for link in page.evaluate(LINKS) if is_broken(link)]

    with browser.new_context() as context:
        context.route(lambda url: not url.startswith("file:"), refuse)
        page = context.new_page()
        page.on("requestfailed", lambda request: faults.append(f"missing: {request.url}"))
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        yield visit


def test_every_page_is_whole_offline_and_fits_a_phone(book, faults_of):
    pages = [*book.glob("*/*.html"), book / "search.html", book / "genindex.html"]
    pages = [page for page in pages if not page.parent.name.startswith("_")]
    assert len(pages) > 20
    assert {page.name: faults for page in pages if (faults := faults_of(page))} == {}


@pytest.mark.parametrize(
    ("kind", "html"),
    [
        ("maths", r'<span class="math">\(\frac{1}\)</span>'),
        ("maths", r'<span class="math">\(\nosuchcommand\)</span>'),
        ("link", '<a href="nowhere.html">gone</a>'),
        ("link", '<a href="notation.html#nowhere">gone</a>'),
        ("image", '<img src="nowhere.png">'),
        ("network", '<img src="http://127.0.0.1/stopped-in-the-browser.png">'),
        ("cut", rf'<div class="math">\[{"x + " * 40} x\]</div>'),
        ("code", f"<pre>{'x' * 200}</pre>"),
        ("small", '<img src="../_static/headline.png" style="width: 99px">'),
        ("sideways", '<div style="position: absolute; left: 0; width: 900px">wide</div>'),
    ],
)
def test_each_kind_of_fault_is_caught(book, faults_of, kind, html):
    page = book / "book" / "spoiled.htm"
    sound = (book / "book" / "notation.html").read_text("utf-8")
    page.write_text(
        sound.replace("</article>", f"{html}</article>").replace(
            "</body>", html * (kind == "sideways") + "</body>"
        ),
        "utf-8",
    )
    assert any(fault.startswith(kind) for fault in faults_of(page))


def test_the_launch_buttons_take_the_address_given(book):
    (chapter,) = book.glob("notebooks/01_*.html")
    notebook, html = f"notebooks/{chapter.stem}.ipynb", chapter.read_text("utf-8")
    assert f"colab.research.google.com/github/OWNER/NAME/blob/launch/{notebook}" in html
    assert (
        REPOSITORY
        in BeautifulSoup((book / "book" / "welcome.html").read_bytes(), "html.parser").pre.text
    )
    assert f"mybinder.org/v2/gh/OWNER/NAME/launch?urlpath=lab/tree/{notebook}" in html


def test_a_search_result_lands_on_a_highlighted_word(book, browser):
    with browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.goto((book / "search.html").as_uri() + "?q=contrastive")
        page.click("#search-results a[href*='05_rating']")
        expect(page.locator("article .highlighted").first).to_be_in_viewport()


def lists_for(page, titles):
    """Add these films by keyboard, and return each list's titles with their reasons."""
    page.focus("#try-title")
    for title in titles:
        page.keyboard.type(f"{title}\n")
    return page.eval_on_selector_all("#try-lists ol", LISTS)


def test_the_pages_lists_are_pythons_and_a_title_stays_text(book, browser):
    frame = al.synthetic_ratings().to_frame()
    titles = {item: f"<b>Amélie</b> & </script> {item:03}" for item in frame["item"].unique()}
    models = demo.fit(al.Ratings.from_frame(frame, pd.DataFrame({"title": titles})))
    clicks = models["slim"].train_
    by_clicks = clicks.item_ids[np.argsort(-clicks.item_counts)].tolist()

    def by_python(model, history):
        for item in model.recommend(history)["item"]:
            first = model.explain(history, item).iloc[0]
            why = f"because you liked {first['title']}" if first["contribution"] > 0 else "popular"
            yield [titles[item], why]

    with browser.new_context(viewport=PHONE) as context:
        context.route("**/try-data.js", lambda route: route.fulfill(body=demo.script(models)))
        page = context.new_page()
        for history in (by_clicks[-1:], by_clicks[::20], by_clicks[3:6]):
            page.goto((book / "book" / "try.html").as_uri())
            shown = lists_for(page, [f"amelie {item:03}" for item in history])
            assert shown == [list(by_python(model, history)) for model in models.values()]
        page.locator("#try-liked button").first.press("Enter")
        assert lists_for(page, []) == [list(by_python(m, history[1:])) for m in models.values()]
        assert not page.locator("article b").count()


def test_the_stored_page_is_small_credited_and_finds_a_sequel(book, browser):
    assert demo.DATA.stat().st_size < 1_000_000
    assert demo.TERMS in demo.DATA.read_text("utf-8").replace("\n// ", " ")
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.goto((book / "book" / "try.html").as_uri())
        lists = lists_for(page, ["godfather"])
    sequel = ["Godfather: Part II, The (1974)", "because you liked Godfather, The (1972)"]
    assert [sequel in rows for rows in lists] == [True] * 3
