"""Every page of a freshly built book, opened from disk in a real browser."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
PHONE = {"width": 360, "height": 740}
REPOSITORY = "https://github.com/OWNER/NAME"  # only ever compared as text

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")

# An unknown command is drawn in red, and is not marked as an error.
FAULTS = """async () => {
    await window.MathJax?.startup?.promise;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const bad = all('mjx-merror, [data-mjx-error], [mathcolor="red"]');
    const undrawn = all('.math').filter((node) => !node.querySelector('mjx-container'));
    const page = document.documentElement;
    return [
        ...[...bad, ...undrawn].map((node) => `maths: ${node.textContent}`),
        ...all('img').filter((img) => !img.naturalWidth).map((img) => `image: ${img.src}`),
        ...(page.scrollWidth > page.clientWidth ? [`sideways: ${page.scrollWidth} px`] : []),
    ];
}"""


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


def faults_of(browser, path):
    faults = []

    def refuse(route):
        faults.append(f"network: {route.request.url}")
        route.abort()

    with browser.new_context(viewport=PHONE) as context:
        context.route(lambda url: not url.startswith("file:"), refuse)
        page = context.new_page()
        page.on("requestfailed", lambda request: faults.append(f"missing: {request.url}"))
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        page.goto(path.as_uri())
        faults += page.evaluate(FAULTS)
        links = page.eval_on_selector_all("a[href]", "(links) => links.map((link) => link.href)")
    return faults + [f"link: {link}" for link in set(links) if is_broken(link)]


def test_every_page_is_whole_offline_and_fits_a_phone(book, browser):
    pages = [*book.glob("*/*.html"), book / "search.html", book / "genindex.html"]
    pages = [page for page in pages if not page.parent.name.startswith("_")]
    assert len(pages) > 20
    assert {page.name: faults for page in pages if (faults := faults_of(browser, page))} == {}


@pytest.mark.parametrize(
    ("kind", "html"),
    [
        ("maths", r'<span class="math">\(\frac{1}\)</span>'),
        ("maths", r'<span class="math">\(\nosuchcommand\)</span>'),
        ("link", '<a href="nowhere.html">gone</a>'),
        ("link", '<a href="notation.html#nowhere">gone</a>'),
        ("image", '<img src="nowhere.png">'),
        ("network", '<img src="http://127.0.0.1/stopped-in-the-browser.png">'),
        ("sideways", '<div style="position: absolute; left: 0; width: 900px">wide</div>'),
    ],
)
def test_each_kind_of_fault_is_caught(book, browser, kind, html):
    page = book / "book" / "spoiled.htm"
    sound = (book / "book" / "notation.html").read_text("utf-8")
    page.write_text(
        sound.replace("</h1>", f"</h1>{html}").replace(
            "</body>", html * (kind == "sideways") + "</body>"
        ),
        "utf-8",
    )
    assert any(fault.startswith(kind) for fault in faults_of(browser, page))


def test_the_launch_buttons_take_the_address_given(book):
    (chapter,) = book.glob("notebooks/01_*.html")
    notebook, html = f"notebooks/{chapter.stem}.ipynb", chapter.read_text("utf-8")
    assert f"colab.research.google.com/github/OWNER/NAME/blob/launch/{notebook}" in html
    assert f"mybinder.org/v2/gh/OWNER/NAME/launch?urlpath=lab/tree/{notebook}" in html
