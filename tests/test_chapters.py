"""What a reader is told to do in a chapter works."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import autorec_lite as al
from autorec_lite import chapter

OWN_DATA = Path(__file__).parents[1] / "notebooks" / "13_your_own_data.ipynb"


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
    environment = os.environ | {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    NotebookClient(notebook).execute(cwd=beside, env=environment)

    assert {path: path.read_bytes() for path in theirs.iterdir()} == before
    printed = "".join(o.get("text", "") for c in notebook.cells for o in c.get("outputs", []))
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
