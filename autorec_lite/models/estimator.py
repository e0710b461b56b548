"""scikit-learn's conventions, for a class that only lists its settings."""

import inspect
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self, dataclass_transform

from sklearn.base import BaseEstimator, clone

from autorec_lite.models.settings import meanings


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(BaseEstimator):
    """Annotated class attributes are settings, and so are the arguments of an `__init__`."""

    _saves: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, saves: dict[str, str] | None = None, **options: Any) -> None:
        """`saves` gives the attribute that each name in a saved file stands for."""
        super().__init_subclass__(**options)
        cls._saves = cls._saves | (saves or {})
        inherited = getattr(cls, "__dataclass_fields__", {})
        kinds = {name: field.type for name, field in inherited.items() if name in vars(cls)}
        kinds |= inspect.get_annotations(cls)
        cls.__annotations__ = {
            name: kind for name, kind in kinds.items() if name.strip("_") == name
        }
        has_init = cls.__init__ is not object.__init__ and not hasattr(cls.__init__, "generated")
        summary = inspect.cleandoc(cls.__doc__ or "")
        dataclass(cls, init=not has_init, kw_only=True, eq=False, repr=False)
        if not has_init:
            cls.__init__.generated = True  # type: ignore[attr-defined]
        explained = []
        for name, meaning in meanings(cls).items():
            if has_init and hasattr(cls, name):  # so the signature does not show the default
                meaning += f" Default: {getattr(cls, name)!r}."
            explained.append(f"    {name}: {meaning}")
        cls.__doc__ = "\n".join([summary, "", "Args:", *explained])

    @classmethod
    def _arguments(cls) -> list[str]:
        named = inspect.signature(cls).parameters.values()
        return [p.name for p in named if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]

    @classmethod
    def _with_settings(cls, settings: dict[str, Any]) -> Self:
        taken = settings.keys() & cls._arguments()
        model = cls(**{name: settings[name] for name in taken})
        return model.set_params(**{name: settings[name] for name in settings.keys() - taken})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = {field.name for field in fields(self)} | set(self._arguments())
        names |= {name for name in vars(self) if name.startswith("module__")}
        return {name: getattr(self, name) for name in sorted(names)}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        for name in settings.keys() - known:
            if not (name.startswith("module__") and "module" in known):
                raise ValueError(f"{type(self).__name__} has no setting {name!r}, only {[*known]}.")
        for name, value in settings.items():
            setattr(self, name, value)
        self._forget_cached()
        return self

    def _forget_cached(self) -> None:
        for name in list(filter(self._is_cached, vars(self))):
            delattr(self, name)

    def _is_cached(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), cached_property)

    def __sklearn_clone__(self) -> Self:
        copy = self._with_settings(clone(self.get_params(), safe=False))
        for name, value in self._learned_state().items():
            if isinstance(getattr(type(self), name, None), int | float | str):
                setattr(copy, name, value)  # a setting in all but its annotation
        return copy

    def _result_settings(self) -> dict[str, Any]:
        """The settings that can change what is learned."""
        settings = self.get_params()
        return {name: settings[name] for name in settings if name not in ("checkpoint", "progress")}

    def _learned_state(self) -> dict[str, Any]:
        settings = self.get_params()
        return {
            name: value
            for name, value in vars(self).items()
            if name not in settings and not self._is_cached(name)
        }
