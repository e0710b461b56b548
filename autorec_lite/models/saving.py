"""A model as one safetensors file: arrays as tensors, all else as JSON, and never code."""

import json
import zlib
from collections.abc import Iterable
from inspect import isroutine
from os import PathLike
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from torch import nn

import autorec_lite
from autorec_lite.data.files import atomic_write, require_replaceable
from autorec_lite.models.encoding import Encoder, Weights, decode
from autorec_lite.models.estimator import Estimator
from autorec_lite.training import seeded

FORMAT = "autorec-lite"
FORMAT_VERSION = 2


def write_model(path: str | PathLike[str], model: Estimator) -> None:
    """Write the file in one step: a failure leaves whatever was at `path` untouched."""
    yours: set[type] = set()

    def encode_other(value: Any, name: str) -> Any:
        if isinstance(value, Estimator):
            yours.update(() if _built_in(type(value).__name__) else [type(value)])
            return {"model": encode.parts(_describe(value, fitted="/settings/" not in name), name)}
        if isinstance(value, type):
            yours.add(value)
            return {"class": value.__name__}
        if isinstance(value, torch.device | PathLike):
            return str(value)
        raise TypeError(
            f"Cannot save {name.rpartition('/')[2]}, a {type(value).__name__}: a file holds no "
            "code. Use numbers, text, arrays, tensors, tables, lists and dictionaries."
        )

    require_free_for_model(path)
    encode = Encoder(encode_other)
    # In a tensor and not the header, whose size safetensors limits: the ids can be many.
    contents = np.frombuffer(json.dumps(encode(model, "")).encode(), dtype=np.uint8)
    arrays = encode.arrays | {"contents": contents}
    header = {"format": FORMAT, "version": str(FORMAT_VERSION), "crc32": _checksum(arrays)}
    with atomic_write(path, SafetensorError) as draft:
        save_file(arrays, draft, header)
        draft.chmod(0o600)  # it holds people's ratings
        if yours:
            _require_same_scores(model, load_model(draft, yours))


def require_free_for_model(path: str | PathLike[str]) -> None:
    """Only a saved model may be replaced by one."""
    require_replaceable(path, "a saved model", f'"format":"{FORMAT}"'.encode())


def load_model(path: str | PathLike[str], classes: Iterable[type] = ()) -> Any:
    """Return the fitted model that `save` wrote. Nothing in the file is run as code.

    Args:
        classes: those of your own that the model is made of, such as a network's.
    """
    classes = [classes] if isinstance(classes, type) else classes
    yours = {_name_of(given): given for given in classes}

    def decode_other(kind: str, parts: Any) -> Any:
        name = parts if kind == "class" else parts["class"]
        found = yours.get(name) if kind == "class" else _built_in(name) or yours.get(name)
        if found is None:
            raise ValueError(
                f"{path} needs the class {name}, and a file holds no code. In Python, define it "
                f"and pass it: load_model(path, classes=[{name}])."
            )
        return found if kind == "class" else _rebuild(found, parts["settings"], parts["state"])

    version, arrays = _read(path)
    contents = json.loads(arrays["contents"].tobytes())
    return decode(
        _from_format_1(contents["dict"]) if version == 1 else contents, arrays, decode_other
    )


def _require_same_scores(model: Any, loaded: Any) -> None:
    """We cannot see all that a reader's class depends on, so we try the file before keeping it."""
    users = np.arange(min(model.train_.n_users, 3))
    ours, again, theirs = (m._score_users(users) for m in (model, model, loaded))
    if np.allclose(ours, again) and not np.allclose(ours, theirs, rtol=1e-3, atol=1e-5):
        raise ValueError(
            "The model would load with other scores, so it was not saved. In a network, make every "
            "tensor an nn.Parameter or a registered buffer."
        )


def _describe(model: Any, fitted: bool) -> dict[str, Any]:
    """What a model declares goes under its declared name, and anything else under its own."""
    learned = model._learned_state() if fitted else {}
    learned = {
        name: value for name, value in learned.items() if name[-1] == "_" or not isroutine(value)
    }
    for attribute, value in learned.items():
        if isinstance(value, nn.Module) and not hasattr(model, "_new_network"):
            raise TypeError(
                f"Cannot save the network {attribute}. See NeuralRanker and NeuralRater."
            )
    names = {attribute: name for name, attribute in model._saves.items()}
    settings = model.get_params()
    if "checkpoint" in settings:  # a folder of one computer
        settings["checkpoint"] = None
    state = {names.get(attribute, attribute): value for attribute, value in learned.items()}
    return {"class": _name_of(type(model)), "settings": settings, "state": state}


def _rebuild(model_class: Any, settings: dict[str, Any], state: dict[str, Any]) -> Any:
    model = model_class._with_settings(settings)
    if not state:  # a setting of a blend
        return model
    learned = {model._saves.get(name, name): value for name, value in state.items()}
    vars(model).update(learned)
    try:
        for attribute in model._saves.values():
            if isinstance(weights := getattr(model, attribute), Weights):
                with seeded(model.seed):
                    setattr(model, attribute, model._new_network().eval())
                getattr(model, attribute).load_state_dict(weights)
        if not _built_in(model_class.__name__):  # it declares nothing, so try it
            model._score_users(np.zeros(1, dtype=int))
    except (AttributeError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(
            f"The file does not fit today's {model_class.__name__}: {cause}"
        ) from error
    return model


def _built_in(name: str) -> type | None:
    found = getattr(autorec_lite, name, None)
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _name_of(given: type) -> str:
    if issubclass(given, Estimator) and _built_in(given.__name__) not in (None, given):
        raise ValueError(f"{given.__name__} is the name of a built-in model. Rename your class.")
    return given.__name__


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 used the attributes' names, and knew a blend's members by their place."""
    pairs = {"RatingBlend": ("AutoRec", "BayesianMF"), "RankingBlend": ("LinearVAE", "SLIM")}
    state = {name.rstrip("_"): value for name, value in saved["state"]["dict"].items()}
    state["chosen_on"] = {"objects": [[], "<u8"]}
    if "lowest" not in state:  # a ranking model
        state.setdefault("disliked", None)
    for at, name in enumerate(pairs.get(saved["class"], ())):
        member = state["members"][at]["dict"] | {"train_": state["train"]}
        parts = {"class": name, "settings": member.pop("settings"), "state": {"dict": member}}
        state["members"][at] = _from_format_1(parts)
    return {"model": saved | {"state": {"dict": state}}}


def _read(path: str | PathLike[str]) -> tuple[int, dict[str, np.ndarray]]:
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT or not header.get("version", "").isdecimal():
                raise ValueError(
                    f"{path} is a safetensors file, but not a model saved by {FORMAT}."
                )
            if (version := int(header["version"])) > FORMAT_VERSION:
                raise ValueError(
                    f"{path} has the newer format version {version}, and this {FORMAT} reads up "
                    f"to {FORMAT_VERSION}. Upgrade the package."
                )
            arrays = file.get_tensors()
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or is not a saved model ({error}).") from error
    if header.get("crc32") != _checksum(arrays):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum.")
    return version, arrays


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(array.data, zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), crc))
    return f"{crc:08x}"
