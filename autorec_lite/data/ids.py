"""Translation between ids, which are the caller's, and indices, which are ours."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from autorec_lite.data.notices import notice

Indices = NDArray[np.integer]
UNKNOWN = -1


class UnknownIdError(ValueError):
    """An id that the model has never seen, where one that it knows is needed."""


def number_ids(column: pd.Series) -> tuple[Indices, pd.Index]:
    """Return each row's index and the distinct ids, sorted so that row order does not matter."""
    codes, distinct = pd.factorize(column)
    ids = whole_numbers(pd.Index(np.asarray(distinct), tupleize_cols=False).infer_objects())
    ids = pd.Index(ids.tolist(), name=column.name, tupleize_cols=False)
    if ids.inferred_type not in ("integer", "string"):
        raise ValueError(
            f"The {column.name} ids must be all whole numbers or all text, "
            f"but they are {ids.inferred_type}. Convert the column with .astype(str)."
        )
    order = ids.argsort()
    return np.argsort(order).astype(np.int32)[codes], ids[order]


def find_ids(ids: pd.Index, wanted: ArrayLike) -> Indices:
    """Return the index of each wanted id, or `UNKNOWN`. The text "7" finds the number 7."""
    asked = as_index(wanted)
    if asked.inferred_type != ids.inferred_type:
        return ids.astype(str).get_indexer(asked.astype(str))
    return ids.get_indexer(asked)


def require_ids(ids: pd.Index, wanted: ArrayLike, kind: str, skip: bool = False) -> Indices:
    """Return the index of each wanted id, and refuse or skip any that is unknown."""
    asked = as_index(wanted)
    indices = find_ids(ids, asked)
    if unknown := asked[indices == UNKNOWN].tolist():
        if skip:
            notice(f"Skipped {len(unknown):,} unknown {kind}(s) of {len(asked):,}.")
            return indices[indices != UNKNOWN]
        listed = ", ".join(map(repr, unknown[:5])) + (", ..." if len(unknown) > 5 else "")
        raise UnknownIdError(f"The training data has no {kind} {listed}.")
    return indices


def as_index(wanted: Any) -> pd.Index:
    asked = pd.Index(wanted if pd.api.types.is_list_like(wanted) else [wanted])
    if asked.hasnans:
        raise ValueError("An id is missing (None or NaN).")
    return whole_numbers(asked)


def whole_numbers(ids: pd.Index) -> pd.Index:
    """Undo pandas' habit of turning whole numbers into floats, unless that has cost digits."""
    if ids.dtype.kind != "f" or ((values := np.asarray(ids)) != np.round(values)).any():
        return ids
    if (rounded := np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)).any():
        raise ValueError(
            f"Ids such as {values[rounded][0]:.0f} are stored as {values.dtype}, which rounds "
            "them. Export them again as integers or text."
        )
    return ids.astype(np.int64)
