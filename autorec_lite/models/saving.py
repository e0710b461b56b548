"""A model as one safetensors file: arrays as tensors, all else as JSON, and no pickle."""

import json
import zlib
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy.sparse import csr_array
from torch import nn

from autorec_lite.data.files import atomic_write, require_replaceable
from autorec_lite.data.ratings import Ratings

FORMAT = "autorec-lite"
FORMAT_VERSION = 1

Arrays = dict[str, np.ndarray]


def write_model(
    path: str | PathLike[str], class_name: str, settings: dict[str, Any], state: dict[str, Any]
) -> None:
    """Write the file in one step: a failure leaves whatever was at `path` untouched."""
    arrays: Arrays = {}
    contents = _encode({"class": class_name, "settings": settings, "state": state}, "", arrays)
    # In a tensor and not the header, whose size safetensors limits: the ids can be many.
    arrays["contents"] = np.frombuffer(json.dumps(contents).encode(), dtype=np.uint8)
    header = {"format": FORMAT, "version": str(FORMAT_VERSION), "crc32": _checksum(arrays)}
    require_free_for_model(path)
    with atomic_write(path, SafetensorError) as draft:
        save_file(arrays, draft, header)
        draft.chmod(0o600)  # it holds people's ratings


def require_free_for_model(path: str | PathLike[str]) -> None:
    """Only a saved model may be replaced by one."""
    require_replaceable(path, "a saved model", f'"format":"{FORMAT}"'.encode())


def read_model(path: str | PathLike[str]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Return the class name, the settings and the learned state that `write_model` was given."""
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            _check_format(path, header)
            arrays = file.get_tensors()
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or is not a saved model ({error}).") from error
    if header.get("crc32") != _checksum(arrays):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum.")
    contents = _decode(json.loads(arrays["contents"].tobytes()), arrays)
    return contents["class"], contents["settings"], contents["state"]


def _check_format(path: str | PathLike[str], header: dict[str, str]) -> None:
    if header.get("format") != FORMAT or not header.get("version", "").isdecimal():
        raise ValueError(f"{path} is a safetensors file, but not a model saved by {FORMAT}.")
    if int(header["version"]) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format version {header['version']}, and this {FORMAT} reads "
            f"up to {FORMAT_VERSION}. Upgrade the package."
        )


def _checksum(arrays: Arrays) -> str:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(array.data, zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), crc))
    return f"{crc:08x}"


def _encode(value: Any, name: str, arrays: Arrays) -> Any:
    """Return `value` as JSON, in which every object is {kind: parts}. Arrays go to `arrays`."""

    def parts(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: _encode(part, f"{name}/{key}", arrays) for key, part in fields.items()}

    match value:
        case np.ndarray():
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        case nn.Module():
            return {"weights": parts({k: v.numpy() for k, v in value.state_dict().items()})}
        case csr_array():
            layout = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
            return {"sparse": parts(layout | {"shape": value.shape})}
        case Ratings():
            return {"ratings": parts(vars(value))}
        case pd.RangeIndex(name=None):
            return {"range": [value.start, value.stop, value.step]}
        case pd.Index():
            return {"index": {"data": value.tolist(), "name": value.name}}
        case pd.DataFrame():
            columns = value.astype(object).where(value.notna(), None).to_dict("list")
            return {"frame": {"data": columns, "index": _encode(value.index, name, arrays)}}
        case dict():
            return {"dict": parts(value)}
        case tuple():
            return {"tuple": _encode(list(value), name, arrays)}
        case list():
            return [_encode(part, f"{name}/{at}", arrays) for at, part in enumerate(value)]
        case np.generic():
            return value.item()
    return value


def _decode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [_decode(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    match kind:
        case "array":
            return arrays[parts]
        case "tuple":
            return tuple(_decode(parts, arrays))
        case "range":
            return pd.RangeIndex(*parts)
        case "index":
            return pd.Index(**parts)
        case "frame":
            return pd.DataFrame(parts["data"], index=_decode(parts["index"], arrays))
    fields = {key: _decode(part, arrays) for key, part in parts.items()}
    match kind:
        case "weights":
            return {key: torch.from_numpy(array) for key, array in fields.items()}
        case "sparse":
            return csr_array((fields["data"], fields["indices"], fields["indptr"]), fields["shape"])
        case "ratings":
            if fields["catalogue"] is not None:
                fields["catalogue"] = fields["catalogue"].astype("string")
            return Ratings(**fields)
    return fields
