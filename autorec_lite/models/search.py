"""The small search with which a model tunes its own penalty."""

from collections.abc import Callable
from typing import TypeVar

Outcome = TypeVar("Outcome")
RUNGS = (1, 2, 3, 5, 8, 13)  # in doublings: longer strides, the further off the start proves to be


def best_on_ladder(
    attempt: Callable[..., tuple[float, Outcome]], ladder: tuple[str, float] | None
) -> Outcome:
    """Double a setting, or failing that halve it, for as long as the error falls.

    `attempt(name=value)` returns an error and an outcome. `ladder` is the setting's name and its
    first value; with no ladder there is one attempt.
    """
    if ladder is None:
        return attempt()[1]
    name, start = ladder
    least_error, best = attempt(**{name: start})
    for factor in (2.0, 0.5):
        climbed = False
        for rung in RUNGS:
            error, outcome = attempt(**{name: start * factor**rung})
            if error >= least_error:
                break
            least_error, best, climbed = error, outcome, True
        if climbed:
            break
    return best
