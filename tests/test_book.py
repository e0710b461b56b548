"""The stored chapters are what a reader should see, and the docs' examples run."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml

import autorec_lite as al
import findings
import install_cell
import verdicts
from autorec_lite import cli
from autorec_lite.studies.tables import as_intervals, summarise

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "book").glob("*.md"))]
START = ROOT / "notebooks" / "README.md"
LINK = r"\[([^][]*)\]\(([^)]*)\)"


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def cells(request):
    return [cell for cell in nbformat.read(request.param, 4).cells if cell.cell_type == "code"]


def first_output(cells):
    return next(cell.outputs[0].text for cell in cells if cell.outputs)


def test_outputs_come_from_one_clean_run_on_real_data(cells):
    assert first_output(cells).startswith("Real ")
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"


def test_the_stored_fingerprint_is_that_of_the_real_data(cells, real):
    name, fingerprint = re.match(
        r"Real (?:MovieLens )?(\S+): .* (\w+)", first_output(cells)
    ).groups()
    assert real(name).fingerprint() == fingerprint


def test_figures_have_alt_text_and_stored_tables_and_source_are_compared(cells):
    for cell in cells:
        kinds = {kind for output in cell.outputs for kind in output.get("data", {})}
        if "image/png" in kinds:
            assert cell.metadata.mystnb.image.alt
        elif cell.outputs and re.search(r"(show_source|load_results|published)\(", cell.source):
            assert "nbval-check-output" in cell.metadata.get("tags", []), cell.source


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_chapter_has_its_shape_and_reads_as_a_plain_notebook(path):
    cells = nbformat.read(path, 4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.match(r"# .+\n\n\*\*.+\?\*\*\n\n.*runs in", prose)
    assert re.findall(r"^## (.+)", prose, re.M)[-2:] == ["Summary", "Exercises"]
    assert "pip install" in cells[1].source
    assert not re.search(r"\{[\w:-]+\}`|```\{", prose), "a MyST role or directive"
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    printed = "".join(o.get("text", "") + o.get("data", {}).get("text/plain", "") for o in outputs)
    assert not re.search(r"(^|[\s'\"(])/\w+/\w|it/s|Warning", printed)


def test_only_folded_cells_assert_and_only_inside_a_claim(cells):
    for cell in cells:
        for statement in ast.parse(cell.source).body:
            if re.search(r"\bassert", text := ast.unparse(statement)):
                assert text.startswith("with claim("), text
                assert cell.metadata.jupyter.source_hidden, text


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_exercise_has_a_cell_to_work_in_and_a_folded_solution(path):
    cells, n_confirmed = nbformat.read(path, 4).cells, 0
    starts = [at for at, cell in enumerate(cells) if re.search(r"^\*\*\d\.\*\*", cell.source, re.M)]
    assert len(starts) == 3
    for number, at in enumerate(starts, 1):
        work, solution = cells[at + 1 : at + 3]
        assert "exercise" in work.metadata.tags
        assert solution.source.startswith(f"# Solution {number}\n")
        assert solution.metadata.jupyter.source_hidden
        *notices, result = solution.outputs
        assert result.data["text/html"].startswith("<details")
        assert re.match(r".{40,}\.$", result.data["text/plain"].splitlines()[0])
        assert all(re.fullmatch(r"(Note: .*\n)+", notice.text) for notice in notices)
        if check := re.search(r"^confirm\(.*", work.source, re.M | re.S):
            assert check[0] in solution.source
            assert "return ..." not in solution.source
            n_confirmed += 1
    assert n_confirmed


@pytest.mark.parametrize("path", [*NOTEBOOKS, *PAGES, START], ids=lambda path: path.name)
def test_a_chapter_that_is_named_is_linked_and_every_link_has_its_file(path):
    prose = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        cells = nbformat.reads(prose, 4).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for text, target in re.findall(LINK, prose):
        assert target.startswith("https:") or (path.parent / target.partition("#")[0]).exists()
        if number := re.fullmatch(r"(?:[Cc]hapter )?(\d+)", text):
            assert Path(target).name.startswith(number[1].zfill(2))
    assert not re.findall(r"[Cc]hapters? \d+", re.sub(LINK, "", prose))


def test_the_start_page_lists_every_chapter_by_its_title():
    listed = re.findall(rf"^\d+\. {LINK}", START.read_text("utf-8"), re.M)
    titles = [nbformat.read(path, 4).cells[0].source.splitlines()[0][2:] for path in NOTEBOOKS]
    assert listed == [(title, path.name) for title, path in zip(titles, NOTEBOOKS, strict=True)]


def test_every_chapter_and_page_is_in_the_contents():
    contents = yaml.safe_load((ROOT / "book" / "_toc.yml").read_text())
    listed = [entry["file"] for part in contents["parts"] for entry in part["chapters"]]
    files = [path.relative_to(ROOT).with_suffix("").as_posix() for path in NOTEBOOKS + PAGES[1:]]
    assert sorted([contents["root"], *listed]) == sorted(files)


def test_nbval_fails_a_cell_that_raises_and_a_table_that_is_out_of_date(tmp_path):
    stale = nbformat.v4.new_code_cell("print(2)", execution_count=1)
    stale.outputs = [nbformat.v4.new_output("stream", text="1\n")]
    stale.metadata.tags = ["nbval-check-output"]
    broken = nbformat.v4.new_notebook(cells=[stale, nbformat.v4.new_code_cell("1 / 0")])
    nbformat.write(broken, tmp_path / "broken.ipynb")
    flags = re.findall(r"--nbval-(?:lax|current-env)", (ROOT / "Makefile").read_text())
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *flags], cwd=tmp_path, capture_output=True
    )
    assert b"2 failed" in run.stdout


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("```python|^autorec-lite", p.read_text("utf-8"), re.M)],
    ids=lambda p: p.name,
)
@pytest.mark.usefixtures("empty_cache")
def test_the_examples_run(page, ratings, tmp_path, monkeypatch):
    """On synthetic ratings that carry the ids which they name, each alone in an empty folder."""
    ids = dict(zip(ratings.to_clicks().item_ids, [1, 260, 661, 1193, 1196], strict=False))
    frame = ratings.to_frame(times=True)
    frame["item"] = frame["item"].map(lambda item: ids.get(item, item + 5000))
    titles = frame[["item"]].drop_duplicates().assign(title="Another Story")
    titles.loc[titles["item"] == 1, "title"] = "Toy Story"
    stand_in = al.Ratings.from_frame(frame, titles.set_index("item"))
    monkeypatch.setattr(al, "load_movielens", lambda name: stand_in)
    text = page.read_text("utf-8")
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", text, re.S)):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        exec(example, {"__name__": "example"})
    monkeypatch.chdir(tmp_path)
    frame.to_csv("ratings.csv", index=False)
    titles.to_csv("titles.csv", index=False)
    for line in re.findall(r"^autorec-lite (?!reproduce)(.*)", text, re.M):
        assert not cli.commands.main(shlex.split(line, comments=True), standalone_mode=False)


def test_the_readmes_figures_are_the_stored_results():
    cells = re.findall(r"`([\w-]+)`[^|`]* \| (0\.\d+ ± 0\.\d+) ", PAGES[0].read_text("utf-8"))
    rows = pd.concat(map(al.load_results, ["rating-baselines", "ranking-baselines", "beyond"]))
    rows = rows.assign(score=rows["rmse"].fillna(rows["ndcg@100"])).query("dataset == '1m'")
    stored = as_intervals(summarise(rows, "score"), digits=3)
    assert len(cells) == 8
    assert cells == [(name, stored[name]) for name, _ in cells]


def test_the_findings_page_is_up_to_date():
    assert findings.PAGE.read_text("utf-8") == findings.page(), "run make findings"


@pytest.mark.parametrize(
    ("mean", "verdict"), [(3, "HOLDS"), (1, "UNCLEAR"), (-1, "UNCLEAR"), (-3, "FAILS")]
)
def test_a_verdict_follows_its_interval(mean, verdict):
    assert verdicts.is_positive("", "", "", (mean, 2), 1).verdict == getattr(verdicts, verdict)


def test_the_install_cell_installs_the_published_commit_only_where_needed(tmp_path, monkeypatch):
    path, commands = Path(shutil.copy(NOTEBOOKS[0], tmp_path)), []
    install_cell.add_install_cell(path, "ADDRESS", "COMMIT")
    cell = next(cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    monkeypatch.setattr(subprocess, "run", lambda command, check: commands.append(command[-1]))
    exec(cell.source, {})
    assert commands == []
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    exec(cell.source, {})
    assert commands == ["autorec-lite[plots] @ git+ADDRESS@COMMIT"]
