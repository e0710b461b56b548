"""What the chapters share: their set-up, their data, and how they show source code."""

import inspect
import textwrap
import warnings
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display

from autorec_lite.chapter.checks import answer, claim, confirm, is_quick
from autorec_lite.data.datasets import SOURCES, load_dataset
from autorec_lite.data.notices import Notice
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.synthetic import synthetic_ratings
from autorec_lite.plots import use_book_style

__all__ = ["answer", "claim", "confirm", "films", "is_quick", "set_up", "show_source", "start"]

QUICK_REMEDY = 'Or run on synthetic data: import os; os.environ["AUTOREC_QUICK"] = "1"'
_show_warning = warnings.showwarning
_said: set[tuple[int, str]] = set()


class NoData(OSError):
    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of the traceback."""
        return [str(self)]


def set_up() -> None:
    """Set the book's style, and show the package's notices as plain output."""
    use_book_style()
    pd.set_option("display.precision", 4, "display.max_colwidth", 120)
    warnings.simplefilter("always", Notice)
    warnings.showwarning = _show


def start(dataset: str = "1m") -> Ratings:
    """Set up, load the chapter's ratings, and say which they are."""
    set_up()
    if is_quick():
        ratings = synthetic_ratings()
        print(f"QUICK MODE, synthetic data: {ratings}. No live figure below is real.")
        return ratings
    try:
        ratings = load_dataset(dataset)
    except OSError as error:
        raise NoData(f"{error} {QUICK_REMEDY}") from None
    name = f"MovieLens {dataset}" if SOURCES[dataset].folder.startswith("ml-") else dataset
    print(f"Real {name}: {ratings}, fingerprint {ratings.fingerprint()}")
    return ratings


def films(ratings: Ratings, *titles: str) -> list[Any]:
    """Return the ids of these films. Quick mode has other films, and takes its most rated."""
    if is_quick():
        return ratings.find_items("synthetic")["item"].head(len(titles)).tolist()
    return [ratings.find_items(title)["item"].tolist()[0] for title in titles]


def show_source(*definitions: Any) -> None:
    """Display the package's own code."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(part)) for part in definitions)
    display(Markdown(f"```python\n{code}```"))


def _show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
    if category is not Notice:
        _show_warning(message, category, *place, **more)
    elif (said := (getattr(get_ipython(), "execution_count", 0), str(message))) not in _said:
        _said.add(said)  # once in a cell, however long its loop
        print(f"Note: {message}")
