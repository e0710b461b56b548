"""Read a ratings file as people really save it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from autorec_lite.data import times
from autorec_lite.data.frames import tell_times_unread
from autorec_lite.data.ids import UNKNOWN, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.reading import values
from autorec_lite.data.reading.columns import AS_CLICKS, OTHER, Choice, is_usual_name, require_one
from autorec_lite.data.reading.tables import Table, read_table

SMALLEST_TIMESTAMP = 1e7  # 20240131 and Unix times are above it, and ratings are not
PAIR = ["user", "item"]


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
    skip_bad_rows: bool = False,
) -> Ratings:
    """Read a text table, JSON lines, a workbook or Parquet. For other shapes, see `from_frame`.

    Args:
        user, item, rating, timestamp: a column's name, or its position from 0. By default the
            usual names are recognised, and a file with no header has them in this order. With
            no rating column, or `rating=False`, the rows are clicks.
        titles: the item sheet: a second file with each item's id, title and any other columns.
        decimal: "." or ",", for a file in which 1,234 could be either.
        day_first: how to read 01/02/2024, for a file that does not show it.
        skip_bad_rows: leave out the rows that cannot be read, with a notice that counts them.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    choices = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    with _blaming(path):
        table = read_table(Path(path), choices, encoding, likely=("rating", "u.data"))
        frame = _parse(path, table, PAIR, skip_bad_rows, decimal)
        if rating is None and "rating" not in frame:
            notice(f"{path} has no rating column, so its {len(frame):,} rows are clicks.")
        elif rating is None and frame["rating"].min() > SMALLEST_TIMESTAMP:
            raise ValueError(f"The ratings look like timestamps. Name their column, {AS_CLICKS}.")
        fault = _add_times(frame, table, day_first) if "timestamp" in table.frame else ""
        del table
    with _blaming(titles):
        catalogue = read_sheet(Path(titles), encoding, skip_bad_rows) if titles else None
        items = frame["item"].cat.categories
        if catalogue is not None and (find_ids(catalogue.index, items) == UNKNOWN).all():
            raise ValueError("None of its ids is an item of the ratings file.")
    with _blaming(path):
        ratings = Ratings.from_frame(frame, catalogue, rating="rating" in frame and "rating")
    return ratings.without_times(fault) if fault else ratings


def _parse(
    path: object, table: Table, ids: list[str], skip_bad_rows: bool, decimal: str | None = None
) -> pd.DataFrame:
    """Return the ids and any ratings of the rows that can be read, and say what was guessed."""
    first = table.frame.head(1).astype(object).map(str).to_dict("records")
    texts = {role: values.distinct_texts(table, role) for role in ids}
    pyarrow.default_memory_pool().release_unused()  # Arrow keeps what it frees
    if ids == PAIR:  # joining two files by hand leaves a header among the rows
        user, item = (texts[r].isin([r, *table.names[r]]).to_numpy()[table.frame[r]] for r in ids)
        table.reject(table.frame.index[user & item], " is a second header.")
    for role, (pattern, cause) in product(ids, values.BAD_IDS.items()):
        values.reject(table, role, texts[role], texts[role].str.fullmatch(pattern), cause)
    if "rating" in table.frame:
        values.parse_ratings(table, decimal)
    if table.n_bad:
        fault, n_good = table.faults[min(table.faults)], len(table.frame)
        count = f"{fault} {table.n_bad:,} of {table.n_bad + n_good:,} rows"
        if not (skip_bad_rows and n_good):
            remedy = ", or pass skip_bad_rows=True (--skip-bad-rows) to read the rest"
            raise ValueError(f"{count} cannot be read. Mend them{remedy * bool(n_good)}.")
        notice(f"{path}: {count} were skipped.")
    parsed = {role: values.parse_ids(table.frame[role], texts[role]) for role in ids}
    above = table.layout.above if table.layout else []
    if above := [row for row in above if "sep=" not in row.cells[0]]:
        notice(f"{path}: {len(above)} line(s) above the table were taken as a title.")
    if table.layout and not table.layout.header:
        taken = ", ".join(f"{role} {cell.strip()[:40]!r}" for role, cell in first[0].items())
        counts = " and ".join(f"{len(parsed[role].categories):,} {role}s" for role in ids)
        advice = "add a header" + ", or give positions, as in user=1, item=0" * (ids == PAIR)
        notice(f"{path} has no header: took {taken} and so on, for {counts}. If not, {advice}.")
    return table.frame.filter(["rating"]).assign(**parsed)


def _add_times(frame: pd.DataFrame, table: Table, day_first: bool | None) -> str:
    """Return why the times could not all be read, if so. They then only put repeats in order."""
    cells = table.frame["timestamp"]
    if "clock" in table.frame:
        date, clock = (
            table.frame[role].astype("string").fillna("") for role in ("timestamp", "clock")
        )
        cells = date + " " + clock
    try:
        require_one(table.names["timestamp"], "timestamp")
        frame["timestamp"] = times.read_times(cells, table.where, day_first)
    except ValueError as error:
        frame["timestamp"] = _recency(frame, table, cells, day_first) if "rating" in frame else 0
        return tell_times_unread(len(frame), error)
    name, latest = table.names["timestamp"][0], frame["timestamp"].max()
    is_doubtful = (
        name.lower() == "time" and isinstance(latest, Real) and latest < SMALLEST_TIMESTAMP
    )
    is_guessed = isinstance(latest, Real) and not is_usual_name(name, "timestamp")
    if is_doubtful or (is_guessed and not name.startswith("column ")):
        notice(
            f"The {len(frame):,} numbers under {name!r} were taken as when each row happened. If "
            "not, give timestamp=False (--timestamp-column none)."
        )
    return ""


def _recency(frame: pd.DataFrame, table: Table, written: pd.Series, day_first: bool | None) -> Any:
    """Rank the rows of each pair that has several ratings by time."""
    cells = frame["user"].cat.codes.to_numpy(np.int64) << 32 | frame["item"].cat.codes.to_numpy()
    in_order = np.sort(cells)  # much faster than `frame.duplicated`
    repeated = frame[pd.Index(cells).isin(in_order[1:][in_order[1:] == in_order[:-1]])]
    repeated = repeated[repeated.groupby(PAIR, observed=True)["rating"].transform("nunique") > 1]
    if repeated.empty:
        return 0
    require_one(table.names["timestamp"], "timestamp")
    try:
        readings = times.readings(written, table.where, day_first, repeated.index)
    except ValueError as error:
        raise ValueError(
            f"{error} A pair is rated again, so that matters. Mend it, or let the last row win: "
            "timestamp=False (--timestamp-column none)."
        ) from None
    ranks = [reading.rank(method="first") for reading in readings]
    latest = [repeated.iloc[r.argsort()].groupby(PAIR, observed=True).last() for r in ranks]
    if not latest[0].equals(latest[-1]):
        raise ValueError(
            f"{table.where(repeated.index[0])} has a pair that is rated again, and the "
            f"{times.EITHER_ORDER}"
        )
    return ranks[0].reindex(frame.index, fill_value=0)


def read_sheet(path: Path, encoding: str = "utf-8", skip: bool = False) -> pd.DataFrame:
    """Read a file with a row for each item, by the same rules as a ratings file."""
    choices = dict.fromkeys(["id", "title", "genres"])
    table = read_table(path, choices, encoding, ("movies", "items", "titles", "u.item"))
    ids = _parse(path, table, ["id"], skip)["id"]
    cells = table.frame.drop(columns="id")
    rows = pd.DataFrame({n.removeprefix(OTHER): values.tidy(cells[n]) for n in cells}, ids.index)
    titled = rows.filter(["title", "genres"]).map(str).assign(id=ids).drop_duplicates()
    if (again := titled.duplicated("id")).any():
        raise ValueError(f"{table.where(again.idxmax())} gives an item a second title. Remove it.")
    if repeats := len(rows) - len(titled):
        notice(f"{path}: {repeats:,} row(s) repeat an item, which keeps its first.")
    if "title" not in rows:
        notice(f"{path} has no column of titles, so its {len(titled):,} items go by their ids.")
    return rows.loc[titled.index].set_axis(np.asarray(titled["id"]))


@contextmanager
def _blaming(path: str | PathLike[str] | None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    pyarrow.default_memory_pool().release_unused()
