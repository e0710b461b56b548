"""From a frame with a row for each event to the parts of `Ratings`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from autorec_lite.data.ids import Indices, number_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.sheets import checked_sheet
from autorec_lite.data.times import read_times


def parts_of(
    frame: pd.DataFrame, catalogue: pd.DataFrame | None, **names: Hashable
) -> dict[str, Any]:
    """`names` has each role's column, or False for none."""
    frame = _columns(frame, names)
    values = _checked_values(frame)
    (users, user_ids), (items, item_ids) = number_ids(frame["user"]), number_ids(frame["item"])
    times, fault = None, ""
    if "timestamp" in frame:
        try:
            times = read_times(frame["timestamp"], "Row {}".format)
        except ValueError as error:
            fault = tell_times_unread(len(frame), error)

    def laid_out(rows: Any) -> csr_array:
        numbers = np.arange(len(frame), dtype=np.int32)[rows]
        return csr_array((numbers, (users[rows], items[rows])), (len(user_ids), len(item_ids)))

    matrix = laid_out(slice(None))
    if repeats := len(frame) - matrix.nnz:
        matrix = laid_out(_standing_rows(frame, users, items, values, times))
        order = "latest rating, by time and then by row"
        fate = f"keeps its {order if 'timestamp' in frame else 'last row, for lack of times'}"
        fate = fate if np.ptp(values) else "counts once"
        notice(f"{repeats:,} row(s) repeat a (user, item) pair. Each pair {fate}.")
    rows, matrix.data = matrix.data, values[matrix.data]
    return {
        "matrix": matrix,
        "user_ids": user_ids,
        "item_ids": item_ids,
        "sheet": None if catalogue is None else checked_sheet(catalogue),
        "times": None if times is None else times[rows],
        "why_no_times": fault,
    }


def tell_times_unread(n_rows: int, cause: Exception) -> str:
    notice(f"The {n_rows:,} rows are kept without their times. {cause}")
    return str(cause)


def _columns(frame: pd.DataFrame, names: dict[str, Hashable]) -> pd.DataFrame:
    names = {role: name for role, name in names.items() if name is not False}
    for role, name in names.items():
        if list(frame.columns).count(name) != 1:
            raise ValueError(
                f"The frame needs one column {name!r}; it has {list(frame.columns[:12])}. Name it "
                f"with {role}="
                + (", or pass rating=False for clicks." if role == "rating" else ".")
            )
    chosen = frame[list(names.values())].set_axis(list(names), axis="columns")
    return chosen if "rating" in names else chosen.assign(rating=1.0)


def _checked_values(frame: pd.DataFrame) -> np.ndarray:
    for name in ("user", "item", "rating"):
        if (empty := frame[name].isna()).any():
            raise ValueError(
                f"Row {empty.idxmax()} has no {name}, of {empty.sum():,} such. See dropna."
            )
    if frame.empty:
        raise ValueError("The frame holds no ratings.")
    values = pd.to_numeric(frame["rating"], errors="coerce").to_numpy(dtype=float)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        rating = str(frame["rating"].iloc[row])
        raise ValueError(f"Row {frame.index[row]}: the rating {rating!r} is not a finite number.")
    return values


def _standing_rows(
    frame: pd.DataFrame, users: Indices, items: Indices, values: np.ndarray, times: Any
) -> Indices:
    """For each pair, the row since which it has had its latest rating. So a click has its first.

    A later time would let the future take a click out of the past.
    """
    pairs = users.astype(np.int64) << 32 | items
    if times is None and "timestamp" in frame:  # the times of the disputed pairs are enough
        disputed = pd.Series(values).groupby(pairs).transform("nunique").to_numpy() > 1
        times = np.zeros(len(pairs))
        try:
            if disputed.any():
                known = read_times(frame["timestamp"][disputed], "Row {}".format)
                times[disputed] = known.argsort(kind="stable").argsort()
        except ValueError as error:
            raise ValueError(
                "Some pairs are rated twice, so their timestamps must be numbers or dates. "
                f"{error} Use pd.to_datetime, or pass timestamp=False to let the last row win."
            ) from None
    order = np.lexsort([pairs] if times is None else [times, pairs])
    changes = order[np.append(True, (np.diff(pairs[order]) != 0) | (np.diff(values[order]) != 0))]
    return changes[np.append(np.diff(pairs[changes]) != 0, True)]
