"""Hashes of the code that a fit runs, so that nothing cached outlives an edit."""

import hashlib
import sys
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
from sklearn.base import BaseEstimator
from torch import Tensor, nn

PACKAGE = Path(__file__).parents[1]
FIT_CODE = ("data/**/*.py", "sparse.py", "training/*.py", "models/**/*.py", "studies/protocols.py")
SCORING_CODE = ("metrics.py", "evaluation.py")


@cache
def code_hash() -> str:
    """A hash of all of our code that a fit runs, as this process first found it."""
    paths = sorted(path for pattern in FIT_CODE + SCORING_CODE for path in PACKAGE.glob(pattern))
    return short_hash([path.read_text("utf-8") for path in paths])[:12]


def short_hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


class OwnCode:
    """A value's `hash`, with all of the reader's code and constants that it can reach.

    It reads the loaded code and not its file, which a notebook lacks and an edit may have changed.
    `modules` are the reader's modules that it went through.
    """

    def __init__(self, value: object) -> None:
        self.modules: set[ModuleType] = set()
        self._seen: dict[int, object] = {}
        self.hash = short_hash(self._describe(value))

    def _describe(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        match value:
            case None | str() | bytes() | int() | float():
                return value
            case list() | tuple():
                return [self._describe(part, names) for part in value]
            case dict():
                return self._describe(list(value.items()), names)
            case set() | frozenset():
                return sorted(map(repr, value))
            case CodeType():
                return value.co_code, value.co_names, self._describe(value.co_consts)
            case staticmethod() | classmethod() | property():
                return self._describe(getattr(value, "fget", None) or value.__func__)  # type: ignore[union-attr]
            case BaseEstimator():
                settings = getattr(value, "_result_settings", value.get_params)()
                return self._describe([type(value), settings])
            case Tensor():
                return joblib.hash(value.double().numpy(force=True))
            case nn.Module():
                return self._describe([type(value), repr(value), value.state_dict()])
            case type() | FunctionType() | ModuleType():
                return self._definition(value, names)
            case partial():
                return self._describe([value.func, value.args, value.keywords])
            case MethodType():
                return self._describe([value.__func__, value.__self__])
            case _ if hasattr(value, "__wrapped__"):  # as by functools.cache
                return self._describe(value.__wrapped__)
        try:
            return self._describe(type(value)), joblib.hash(value)
        except Exception:  # such as a lock or an open file, which holds no setting
            return type(value).__name__

    def _definition(self, value: Any, names: tuple[str, ...]) -> Any:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        top, file = (
            getattr(module, "__name__", "").partition(".")[0],
            getattr(module, "__file__", ""),
        )
        if top in (PACKAGE.name, *sys.stdlib_module_names) or id(value) in self._seen:
            return value.__name__
        if "-packages" in str(file):  # an installed library
            return value.__name__, Path(str(file)).stat().st_mtime
        self.modules |= {module} if module else set()
        if isinstance(value, ModuleType):  # only what the function that names it could use of it
            used = {name: vars(value)[name] for name in names if name in vars(value)}
            return self._describe(used, tuple(name for name in names if name not in used))
        self._seen[id(value)] = value
        if isinstance(value, type):
            parts = {
                n: v
                for n, v in vars(value).items()
                if callable(v) or not n.startswith(("__", "_abc"))
            }
            return self._describe([value.__name__, value.__bases__, parts])
        names = _names_in(value.__code__)
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        defaults = value.__defaults__, value.__kwdefaults__
        return self._describe([value.__code__, defaults, closure, used], names)


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return code.co_names + tuple(name for part in inner for name in _names_in(part))
