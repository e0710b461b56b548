"""What a reader is told to do in a chapter works."""

import os
import re
from contextlib import nullcontext
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient

import autorec_lite as al
from autorec_lite import chapter

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
OWN_DATA = NOTEBOOKS / "13_your_own_data.ipynb"


def printed_by(cell):
    return "".join(output.get("text", "") for output in cell.get("outputs", []))


@pytest.mark.parametrize("kind", ["stars with titles", "clicks on names"])
def test_chapter_13_runs_offline_on_a_readers_file_and_only_reads_it(ratings, tmp_path, kind):
    (theirs := tmp_path / "my files").mkdir()
    (beside := tmp_path / "notebooks").mkdir()
    frame, titles = ratings.to_frame(), ratings.catalogue["title"]
    given = {"RATINGS": str(theirs / "shop.csv")}
    if kind == "stars with titles":
        frame = frame.rename(columns={"user": "Kunde"})
        titles.to_csv(theirs / "titles.csv")
        given |= {"TITLES": str(theirs / "titles.csv"), "OPTIONS": {"user": "Kunde"}}
    else:
        names = frame["item"].map(titles) + ', "The"'
        frame = frame.assign(user=frame["user"].map("u{}".format), item=names).drop(
            columns="rating"
        )
        given |= {"LIKED": [names[1].lower(), names[0]]}
    frame.to_csv(given["RATINGS"], index=False)
    before = {path: path.read_bytes() for path in theirs.iterdir()}

    notebook = nbformat.read(OWN_DATA, 4)
    (cell,) = (cell for cell in notebook.cells if cell.source.startswith("RATINGS = None"))
    cell.source += "".join(f"\n{name} = {value!r}" for name, value in given.items())
    cell.source += "\nchapter.load_dataset = chapter.synthetic_ratings = None"
    # These two solutions make their own data, and nbval runs them.
    apart = ("# Solution 1", "# Solution 3")
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith(apart)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    NotebookClient(notebook).execute(cwd=beside, env=environment)

    assert {path: path.read_bytes() for path in theirs.iterdir()} == before
    printed = "".join(map(printed_by, notebook.cells))
    saved = Path(re.search(r"Saved \S+ to (.*)", printed)[1])
    assert list(beside.iterdir()) == [saved]
    model = al.load_model(saved)
    assert len(model.recommend(history=model.train_.item_ids[:3])) == 10
    assert f"Trained ease on {model.train_}" in printed


def test_with_no_data_the_message_is_short_and_its_remedy_works_at_once(monkeypatch):
    def fail(name):
        raise OSError("Not on disk.")

    monkeypatch.setattr(chapter, "load_dataset", fail)
    monkeypatch.setattr(chapter, "set_up", lambda: None)
    monkeypatch.setenv("AUTOREC_QUICK", "0")
    with pytest.raises(OSError, match="Not on disk") as failure:
        chapter.start()
    (shown,) = failure.value._render_traceback_()
    exec(shown.partition(": ")[2])
    assert chapter.start().fingerprint() == al.synthetic_ratings().fingerprint()


def test_chapter_8_with_ten_clusters_gives_its_table_and_then_says_what_differs(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "08_the_clustering_vae.ipynb", 4)
    cells = notebook.cells
    (setting,) = (cell for cell in cells if "n_clusters, beta = 20," in cell.source)
    setting.source = setting.source.replace("beta = 20,", "beta = 10,")
    # Synthetic data, with the checks as live as on real data.
    cells[1].source += "\nchapter.checks.is_quick = lambda: False"
    environment = {"AUTOREC_QUICK": "1", "AUTOREC_STRICT": "0", "OMP_NUM_THREADS": "1"}
    environment |= {
        name: v for name, v in os.environ.items() if not name.startswith(("TQDM", "AUTOREC", "OMP"))
    }
    NotebookClient(notebook).execute(cwd=tmp_path, env=environment)

    (at,) = (
        at for at, cell in enumerate(cells) if "twenty clusters are in use" in printed_by(cell)
    )
    assert "films" in cells[at - 1].outputs[-1].data["text/html"]
    assert any("ClusterVAE: " in printed_by(cell) for cell in cells), "no progress bar was shown"
    assert not [o for cell in cells for o in cell.get("outputs", []) if o.get("name") == "stderr"]


@pytest.mark.parametrize(
    ("quick", "real_data", "error", "stops"),
    [
        ("0", True, AssertionError, True),
        ("1", False, AssertionError, True),
        ("1", True, KeyError, True),
        ("1", True, AssertionError, False),
    ],
)
def test_a_false_claim_stops_an_author_and_tells_a_reader(
    monkeypatch, capsys, quick, real_data, error, stops
):
    def run(strict):
        monkeypatch.setenv("AUTOREC_STRICT", strict)
        with chapter.claim("pigs fly", real_data):
            raise error

    monkeypatch.setenv("AUTOREC_QUICK", quick)
    run(strict="0")
    assert ("The text says that pigs fly." in capsys.readouterr().out) == stops
    with pytest.raises(AssertionError, match="pigs fly") if stops else nullcontext():
        run(strict="1")


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (..., "Put your code"),
        ([..., ...], "Put your code"),
        (torch.tensor([1.0, 1.0], requires_grad=True), "Correct"),
        ([1, 1.01], "Not yet"),
        (1, "Not yet"),
        (None, "Not yet"),
        ([[1], [1, 1]], "Not yet"),
    ],
)
def test_a_readers_code_gets_a_verdict_and_a_wrong_solution_stops(monkeypatch, result, verdict):
    monkeypatch.setenv("AUTOREC_STRICT", "0")
    assert verdict in chapter.confirm(result, [1, 1]).data
    monkeypatch.setenv("AUTOREC_STRICT", "1")
    with pytest.raises(AssertionError) if verdict == "Not yet" else nullcontext():
        chapter.confirm(result, [1, 1])
