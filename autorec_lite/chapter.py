"""What the chapters share: the quick switch, their data, and how they show source code."""

import inspect
import os
import textwrap
from typing import Any

import pandas as pd
from IPython.display import Markdown, display

from autorec_lite.data.movielens import load_movielens
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.synthetic import synthetic_ratings
from autorec_lite.plots import use_book_style

QUICK = os.environ.get("AUTOREC_QUICK") == "1"


def start(dataset: str = "1m") -> Ratings:
    """Set the book's style, load the chapter's ratings, and say which they are."""
    use_book_style()
    pd.set_option("display.precision", 4, "display.max_colwidth", 120)
    if QUICK:
        ratings = synthetic_ratings()
        print(f"QUICK MODE, synthetic data: {ratings}. No live figure below is MovieLens's.")
    else:
        ratings = load_movielens(dataset)
        print(f"Real MovieLens {dataset}: {ratings}, fingerprint {ratings.fingerprint()}")
    return ratings


def on_movielens(claim: bool) -> bool:
    """For `assert`: a claim that the prose makes about MovieLens, which quick mode cannot test."""
    return QUICK or bool(claim)


def films(ratings: Ratings, *titles: str) -> list[Any]:
    """Return the ids of these films. Quick mode has other films, and takes its most rated."""
    if QUICK:
        return ratings.find_items("synthetic")["item"].head(len(titles)).tolist()
    return [ratings.find_items(title)["item"].tolist()[0] for title in titles]


def show_source(*definitions: Any) -> None:
    """Display the package's own code."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(part)) for part in definitions)
    display(Markdown(f"```python\n{code}```"))
