"""Values as JSON beside a dictionary of arrays. Every object becomes {kind: parts}."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, csr_matrix, issparse, spmatrix
from torch import Tensor, nn

from autorec_lite.data.ratings import Ratings
from autorec_lite.data.sheets import checked_sheet

RATINGS_PARTS = ("matrix", "user_ids", "item_ids", "sheet", "disliked", "times", "why_no_times")
WRAPPERS: dict[str, Callable] = {"dict": dict, "pairs": dict, "tuple": tuple, "set": set}
WRAPPERS |= {"tensor": torch.from_numpy, "matrix": csr_matrix, "counter": Counter}


class Weights(dict):
    """A network's `state_dict`, which its model must build a network for."""


class Encoder:
    """`other(value, name)` encodes whatever is not data, or raises an error."""

    def __init__(self, other: Callable[[Any, str], Any]) -> None:
        self.other = other
        self.arrays: dict[str, np.ndarray] = {}

    def __call__(self, value: Any, name: str) -> Any:
        match value:
            case np.generic():
                return self(value.item(), name)
            case None | str() | int() | float():
                return value
            case np.ndarray() if value.dtype.kind in "biuf":
                return {"array": self._store(value, name)}
            case np.ndarray() if value.dtype.kind == "M":
                return {"dates": self([value.view(np.int64), value.dtype.str], name)}
            case np.ndarray():
                return {"objects": self([value.tolist(), value.dtype.str], name)}
            case Tensor():
                return {"tensor": self(value.numpy(force=True), name)}
            case nn.Module():
                weights = {key: part.numpy(force=True) for key, part in value.state_dict().items()}
                return {"weights": self.parts(weights, name)}
            case spmatrix():  # whose `*` is another product than an array's
                return {"matrix": self(csr_array(value), name)}
            case _ if issparse(value):
                rows = csr_array(value) if not isinstance(value, csr_array) else value
                layout = {
                    part: getattr(rows, part) for part in ("data", "indices", "indptr", "shape")
                }
                return {"sparse": self.parts(layout, name)}
            case Ratings():
                return {"ratings": self.parts({p: getattr(value, p) for p in RATINGS_PARTS}, name)}
            case pd.RangeIndex(name=None):
                return {"range": [value.start, value.stop, value.step]}
            case pd.Index():
                return {"index": {"data": value.tolist(), "name": value.name}}
            case pd.Series():
                return {"series": self([_cells(value), value.index, value.name], name)}
            case pd.DataFrame():
                columns = {label: _cells(column) for label, column in value.items()}
                return {"table": self([columns, value.index], name)}
            case Counter():
                return {"counter": self(dict(value), name)}
            case defaultdict():
                return self.other(value, name)
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": self.parts(value, name)}
            case dict():
                return {"pairs": self(list(value.items()), name)}
            case tuple() | set():
                return {"set" if isinstance(value, set) else "tuple": self(list(value), name)}
            case list():
                return [self(part, f"{name}/{at}") for at, part in enumerate(value)]
        return self.other(value, name)

    def parts(self, fields: dict[str, Any], name: str) -> dict[str, Any]:
        return {key: self(part, f"{name}/{key}") for key, part in fields.items()}

    def _store(self, array: np.ndarray, name: str) -> str:
        """An array that is held twice, as a blend's training data is, is stored once."""
        array = np.asarray(array, order="C")
        name = next((known for known, held in self.arrays.items() if held is array), name)
        self.arrays[name] = array
        return name


def decode(value: Any, arrays: dict[str, np.ndarray], other: Callable[[str, Any], Any]) -> Any:
    """Undo an `Encoder`. `other(kind, parts)` rebuilds whatever is not data."""

    def again(part: Any) -> Any:
        return decode(part, arrays, other)

    if not isinstance(value, dict):
        return list(map(again, value)) if isinstance(value, list) else value
    ((kind, parts),) = value.items()
    match kind:
        case "array":
            return arrays[parts]
        case "index":
            return pd.Index(**parts)
        case "tensor" | "matrix" | "counter":
            return WRAPPERS[kind](again(parts))
        case "frame":  # only in format 1
            return pd.DataFrame(parts["data"], index=again(parts["index"]))
    parts = {key: again(parts[key]) for key in parts} if isinstance(parts, dict) else again(parts)
    match kind:
        case _ if kind in WRAPPERS:
            return WRAPPERS[kind](parts)
        case "objects":
            return np.array(*parts)
        case "dates":
            return parts[0].view(parts[1])
        case "range":
            return pd.RangeIndex(*parts)
        case "series":
            return pd.Series(parts[0], parts[1], name=parts[2])
        case "table":
            return pd.DataFrame(*parts)
        case "weights":
            return Weights({key: torch.from_numpy(array) for key, array in parts.items()})
        case "sparse":
            return csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["shape"])
        case "ratings":
            sheet = parts.pop("sheet" if "sheet" in parts else "catalogue")  # as in format 1
            return Ratings(**parts, sheet=None if sheet is None else checked_sheet(sheet))
    return other(kind, parts)


def _cells(column: pd.Series) -> Any:
    if (array := column.to_numpy()).dtype.kind in "biuf":
        return array
    return column.astype(object).where(column.notna(), None).tolist()
