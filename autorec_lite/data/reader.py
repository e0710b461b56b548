"""Read a ratings file as people really save it."""

import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow

from autorec_lite.data.columns import Choice, is_usual_name
from autorec_lite.data.ids import UNKNOWN, find_ids
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.tables import Table, read_table
from autorec_lite.data.values import parse_ids, parse_ratings, parse_times

SMALLEST_TIMESTAMP = 1e7  # 20240131 and Unix times are above it, and ratings are not


def read_ratings(
    path: str | PathLike[str],
    *,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    timestamp: Choice = None,
    titles: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Ratings:
    """Read CSV, TSV, "::", space-separated or Parquet ratings, zipped or not.

    Args:
        user, item, rating, timestamp: a column's name, or its position from 0. By default the
            usual names are recognised, and a file with no header has them in this order. With
            no rating column, or `rating=False`, the rows are clicks.
        titles: a second file with each item's id and title, and perhaps its genres.
        decimal: "." or ",", for a file in which 1,234 could be either.
        day_first: how to read 01/02/2024, for a file that does not show it. Times matter only
            where a pair is repeated, since it keeps its latest rating.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    choices = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    with _blaming(path):
        table = read_table(Path(path), choices, encoding, likely=("rating", "u.data"))
        pyarrow.default_memory_pool().release_unused()  # Arrow keeps what it frees
        frame = pd.DataFrame({role: parse_ids(table, role) for role in ("user", "item")})
        _refuse_second_header(table, frame)
        frame["rating"] = parse_ratings(table, decimal) if "rating" in table.frame else 1.0
        if rating is None and "rating" not in table.frame:
            warnings.warn(f"{path} has no rating column, so its rows are clicks.", stacklevel=2)
        if rating is None and frame["rating"].min() > SMALLEST_TIMESTAMP:
            raise ValueError(
                "The ratings look like timestamps. Give the rating's column, or pass "
                "rating=False (--clicks) to read the rows as clicks."
            )
        if {"rating", "timestamp"} <= set(table.frame):
            frame = _latest_last(frame, table, day_first)
    del table  # it holds the whole text, to name a faulty line
    pyarrow.default_memory_pool().release_unused()
    with _blaming(titles):
        catalogue = None if titles is None else _read_titles(Path(titles), encoding, frame["item"])
    with _blaming(path):
        return Ratings.from_frame(frame, catalogue)


def _latest_last(frame: pd.DataFrame, table: Table, day_first: bool | None) -> pd.DataFrame:
    """Order the rows of each repeated pair by time, so that the last is the latest."""
    pair = ["user", "item"]
    cells = pd.factorize(frame["user"])[0] * len(frame)
    cells += pd.factorize(frame["item"])[0]
    in_order = np.sort(cells)  # much faster than `frame.duplicated`
    repeated = frame[pd.Series(cells, copy=False).isin(in_order[1:][in_order[1:] == in_order[:-1]])]
    repeated = repeated[repeated.groupby(pair, observed=True)["rating"].transform("nunique") > 1]
    if repeated.empty:
        return frame
    readings = parse_times(table, repeated.index.to_numpy(), day_first)
    orders = [repeated.iloc[times.argsort(kind="stable").to_numpy()] for times in readings]
    latest = [order.groupby(pair, observed=True)["rating"].transform("last") for order in orders]
    if (disputed := latest[0].sort_index() != latest[-1].sort_index()).any():
        raise ValueError(
            f"{table.where(int(disputed.idxmax()))} has a pair that is rated again, and its dates "
            "could put the day or the month first. Give day_first, or write them as 2024-01-31."
        )
    return pd.concat([frame.drop(index=repeated.index), orders[0]])


def _refuse_second_header(table: Table, frame: pd.DataFrame) -> None:
    """Joining two files by hand leaves a header among the rows, which would pass for a click."""
    if not all(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes):
        return
    usual = {role: [*filter(is_usual_name, frame[role].cat.categories)] for role in frame}
    if (header := frame.isin(usual).all(axis="columns")).any():
        raise ValueError(f"{table.where(int(header.idxmax()))} is a second header. Remove it.")


def _read_titles(path: Path, encoding: str, items: pd.Series) -> pd.DataFrame:
    choices = dict.fromkeys(["titled item", "title", "genres"])
    table = read_table(path, choices, encoding, likely=("movies", "items", "titles", "u.item"))
    texts = table.frame.drop(columns="titled item").astype("string")
    catalogue = texts.apply(lambda column: column.map(_tidy, na_action="ignore"))
    catalogue = catalogue.assign(item=np.asarray(parse_ids(table, "titled item"))).drop_duplicates()
    if (again := catalogue.duplicated("item")).any():
        raise ValueError(f"{table.where(int(again.idxmax()))} gives an item a second title.")
    catalogue = catalogue.set_index("item")
    if (find_ids(catalogue.index, np.asarray(items.unique())) == UNKNOWN).all():
        raise ValueError("None of its ids is an item of the ratings file.")
    return catalogue


def _tidy(text: str) -> str | None:
    return " ".join(unicodedata.normalize("NFC", text).split()) or None


@contextmanager
def _blaming(path: str | PathLike[str] | None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
