"""A setting's constraint and meaning stand beside it, as `Annotated[type, rule, meaning]`.

The checks that `fit` makes and the reference page are both made from that.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin


@dataclass(frozen=True)
class Rule:
    """What a value must be, in words and as a test."""

    text: str
    allows: Callable[[Any], Any]

    def require(self, name: str, value: object) -> None:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.text}, not {value!r}.")


def one_of(choices: Iterable[object]) -> Rule:
    allowed = list(choices)
    return Rule(f"one of {allowed}", lambda value: value in allowed)


def _between(kind: type, low: float, high: float = math.inf) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind) and low <= value < high  # type: ignore[operator]


def widths_of(hidden: int | Sequence[int]) -> tuple[int, ...]:
    """Return the hidden layers' widths, whether one number or several were given."""
    return tuple(hidden) if isinstance(hidden, Sequence) else (hidden,)


COUNT = Rule("a whole number, 1 or more", _between(Integral, 1))
WHOLE = Rule("a whole number, 0 or more", _between(Integral, 0))
AMOUNT = Rule("a number, 0 or more", _between(Real, 0))
POSITIVE = Rule("a number above 0", lambda value: AMOUNT.allows(value) and value > 0)
SHARE = Rule("a number, 0 or more and below 1", _between(Real, 0, 1))
FLAG = one_of([True, False])
WIDTHS = Rule(
    "a whole number, 1 or more, or several",
    lambda value: all(map(COUNT.allows, widths_of(value) or [0])),
)


def check_settings(model: Any) -> None:
    """Refuse a setting that breaks its rule. None is allowed wherever the type allows it."""
    for name, (kind, *notes) in _declared(model).items():
        value = getattr(model, name)
        rules = [one_of(get_args(kind))] if get_origin(kind) is Literal else notes
        for rule in rules if value is not None or NoneType not in get_args(kind) else []:
            if isinstance(rule, Rule):
                rule.require(name, value)


def meanings(model_class: type) -> dict[str, str]:
    """Return what each setting means, the class's own before those that all models have."""
    own = inspect.get_annotations(model_class)
    declared = sorted(_declared(model_class).items(), key=lambda pair: pair[0] not in own)
    return {name: " ".join(n for n in notes if isinstance(n, str)) for name, notes in declared}


def _declared(model: Any) -> dict[str, tuple]:
    annotated = (field for field in fields(model) if get_origin(field.type) is Annotated)
    return {field.name: get_args(field.type) for field in annotated}
