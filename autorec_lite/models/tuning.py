"""Choosing a model's open settings on validation data, and fitting it with them."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.memory import require_memory
from autorec_lite.training import Validation, resumable

Place = tuple[int, ...]  # for each setting, a position in its list of values
# Longer strides, the further off the start proves to be.
DOUBLINGS = (-13, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 13)


def tune_and_fit(model: Any, train: Ratings, validation: Any, refit_on: Ratings | None) -> None:
    """Choose on `validation`, if there is any, and then learn afresh from `refit_on`, if given.

    Copies do all the work, so a fit that fails leaves `model` as it was.
    """
    require_memory(model._floats_needed(refit_on or train), type(model).__name__)
    with resumable(model, train, validation, refit_on) as checkpoint:
        template = clone(model).set_params(**checkpoint)
        has_curve = "epochs" in model.get_params()  # worth a trial for `trials_` alone
        if validation is None or (refit_on and not has_curve and not open_settings(model, train)):
            fitted = fit_copy(template, refit_on or train)
        else:
            fitted, trials = _best_trial(template, train, validation)
            fitted._after_trials(validation)
            chosen = fitted.chosen_
            if refit_on is not None:
                del fitted  # or both would be in memory at once
                fitted = fit_copy(template, refit_on, **chosen)
            elif chosen:
                fitted.chosen_on_ = getattr(validation, "targets", validation).pair_hashes()
            fitted.chosen_, fitted.trials_ = chosen, trials
    for name in model._learned_state():
        delattr(model, name)
    model._forget_cached()
    vars(model).update(fitted._learned_state())


def fit_copy(template: Any, data: Ratings, validation: Any = None, **choice: Any) -> Any:
    """Fit a copy with these settings, once. A setting that is still open gets its middle value."""
    model = untuned(template, data).set_params(**choice)
    prepared = model._prepare(data)
    scorer = None if validation is None else model._scorer(validation)
    model._fit(replace(prepared, matrix=prepared.matrix.copy()), scorer)  # which it may change
    if scorer and model.history_.empty:
        model.history_ = _one_score(scorer)
    return model


def untuned(model: Any, train: Ratings) -> Any:
    """Return a copy with each open setting at the value that tuning would start from."""
    values = open_settings(model, train)
    return clone(model).set_params(**values_at(values, middle(values)))


def open_settings(model: Any, train: Ratings) -> dict[str, list]:
    """The settings that are left at None, and have values to choose from or choose their own."""
    return {
        name: values
        for name, values in model._open_settings(train).items()
        if getattr(model, name) is None and (len(values) > 1 or values[0] is None)
    }


def wants_validation(model: Any, train: Ratings) -> bool:
    """Whether `fit(train)` holds out data of its own. A given number of epochs means no search."""
    stops_early = getattr(model, "patience", None) is not None
    return getattr(model, "epochs", None) is None and bool(
        stops_early or open_settings(model, train)
    )


def doublings(start: float) -> list[float]:
    return [start * 2.0**power for power in DOUBLINGS]


def steps_around(start: float, factor: float, reach: int = 4) -> list[float]:
    return [start * factor**power for power in range(-reach, reach + 1)]


def middle(values: Mapping[str, Sequence]) -> Place:
    return tuple(len(options) // 2 for options in values.values())


def values_at(values: Mapping[str, Sequence], place: Place) -> dict[str, Any]:
    return {name: values[name][at] for name, at in zip(values, place, strict=True)}


def climb(
    values: Mapping[str, Sequence], error: Callable[[Place], float | None], min_gain: float = 0.0
) -> Place | None:
    """From the middle, move to the best neighbour until none is better by over `min_gain`.

    `error` is asked once for each place. If it has no answer yet, the climb returns None.
    """
    errors: dict[Place, Any] = {}
    place = middle(values)
    while True:
        neighbours = [
            (*place[:axis], at, *place[axis + 1 :])
            for axis, options in enumerate(values.values())
            for at in (place[axis] - 1, place[axis] + 1)
            if 0 <= at < len(options)
        ]
        errors |= {near: error(near) for near in [place, *neighbours] if near not in errors}
        if None in errors.values():
            return None
        if errors[place] <= min(errors.values()) + min_gain:
            return place
        place = min(errors, key=errors.__getitem__)


def _best_trial(template: Any, train: Ratings, validation: Any) -> tuple[Any, pd.DataFrame]:
    values, histories = open_settings(template, train), []
    best: dict[float, Any] = {}

    def error(place: Place) -> float:
        choice = values_at(values, place)
        if best and not _needs_refit(best[min(best)], choice):
            model = copy(best[min(best)]).set_params(**choice)
            model.history_, model.chosen_ = _one_score(model._scorer(validation)), {}
        else:
            model = fit_copy(template, train, validation, **choice)
        model.chosen_ = choice | model.chosen_  # a run may choose too, as early stopping does
        histories.append(model.history_.assign(**choice))
        scorer = model._scorer(validation)
        result = scorer.error(model.history_.query("kept")[scorer.name].item())
        best.setdefault(result, model)
        if len(best) > 1:
            del best[max(best)]
        return result

    climb(values, error, template._worthwhile_gain)
    return best[min(best)], pd.concat(histories, ignore_index=True)


def _needs_refit(fitted: Any, choice: dict[str, Any]) -> bool:
    changed = {name for name in choice if getattr(fitted, name) != choice[name]}
    return not changed <= set(fitted._needs_no_refit)


def _one_score(scorer: Validation) -> pd.DataFrame:
    return pd.DataFrame({scorer.name: [scorer.score()], "kept": True})
