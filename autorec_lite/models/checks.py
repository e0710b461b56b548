"""Checks that refuse bad settings and oversized work before any of it starts."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

import psutil

FLOAT_BYTES = 4


def require_count(minimum: int = 1, **settings: object) -> None:
    """Each setting must be a whole number of at least `minimum`, or None."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, Integral) and int(value) >= minimum):
            raise ValueError(f"{name} must be a whole number, {minimum} or more, not {value!r}.")


def require_amount(below: float = math.inf, **settings: object) -> None:
    """Each setting must be a number from zero up to, but not including, `below`, or None."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < below):
            limit = f" and below {below:g}" if below < math.inf else ""
            raise ValueError(f"{name} must be a number, 0 or more{limit}, not {value!r}.")


def require_choice(choices: Iterable[object], **settings: object) -> None:
    """Each setting must be one of `choices`."""
    allowed = list(choices)
    for name, value in settings.items():
        if value not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, not {value!r}.")


def require_memory(n_floats: float, purpose: str) -> None:
    """Refuse work that needs more memory than this computer has free."""
    needed, free = n_floats * FLOAT_BYTES, psutil.virtual_memory().available
    if needed > free:
        raise MemoryError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "are free. Use a smaller model, or drop the rarest items and users."
        )
