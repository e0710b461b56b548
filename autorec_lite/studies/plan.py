"""What a study is, and which fits it needs next given the ones that are done."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from autorec_lite.models.presets import make_model

Row = dict[str, Any]
Protocol = Literal["ratings", "blog", "users"]
LIANG_SPLIT = 98765


@dataclass(frozen=True)
class Fit:
    """One model on one split: everything that decides a row of results."""

    dataset: str
    protocol: Protocol
    model: str
    settings: str  # every setting, as JSON
    split: int
    stage: Literal["tune", "final"]  # a tuning fit never computes a test score
    share: float = 1.0  # of the data's ratings, drawn at random


@dataclass(frozen=True)
class Arm:
    """One line of a table: a preset, its fixed settings, and the settings to tune.

    Each entry of `tune` lists a setting's values in order. The search starts from the middle
    ones, and moves to the best neighbour until none is better on validation by over `min_gain`.
    """

    label: str
    model: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    tune: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    protocol: Protocol = "ratings"
    min_gain: float = 0.0
    n_splits: int = 5
    share: float = 1.0


@dataclass(frozen=True)
class Study:
    """The arms of one table or figure, and the data sets on which the book runs it."""

    arms: Sequence[Arm]
    datasets: Sequence[str] = ("1m",)


def ladder(middle: float, factor: float = 2.0, rungs: int = 8) -> list[float]:
    """Values that rise by `factor`, with `rungs` of them on each side of `middle`."""
    return [float(f"{middle * factor**rung:.3g}") for rung in range(-rungs, rungs + 1)]


def every_setting(model: str, settings: Row) -> str:
    """Return JSON with the defaults spelled out, so that a row outlives a change of default."""
    return json.dumps(make_model(model, **settings)._result_settings())


def fits_so_far(arm: Arm, dataset: str, done: Callable[[Fit], Row | None]) -> list[Fit]:
    """Return every fit of this arm that can be named yet. Once all are done, that is all of them.

    Tuning uses the first split's validation data alone, and the choice then serves every split.
    The winner comes last of the tuning fits.
    """
    splits = [LIANG_SPLIT] if (dataset, arm.protocol) == ("20m", "users") else range(arm.n_splits)

    def trial(place: tuple[int, ...]) -> Fit:
        chosen = {name: arm.tune[name][rung] for name, rung in zip(arm.tune, place, strict=True)}
        return _fit(arm, dataset, splits[0], "tune", chosen)

    place = tuple(len(values) // 2 for values in arm.tune.values())
    if not arm.tune:
        return [_fit(arm, dataset, split, "final", {}) for split in splits]
    tried: dict[tuple[int, ...], Fit] = {}
    while True:
        tried |= {near: trial(near) for near in [place, *_neighbours(place, arm)]}
        rows = {near: done(fit) for near, fit in tried.items()}
        if None in rows.values():
            return list(tried.values())
        errors = {near: _validation_error(row) for near, row in rows.items() if row}
        if errors[place] <= min(errors.values()) + arm.min_gain:
            break
        place = min(errors, key=errors.__getitem__)
    winner = tried.pop(place)
    chosen = json.loads(winner.settings) | _chosen_epochs(arm, rows[place] or {})
    finals = [_fit(arm, dataset, split, "final", chosen) for split in splits]
    return [*tried.values(), winner, *finals]


def _fit(arm: Arm, dataset: str, split: int, stage: Any, chosen: Row) -> Fit:
    settings = every_setting(arm.model, {**arm.settings, **chosen, "seed": split})
    return Fit(dataset, arm.protocol, arm.model, settings, split, stage, arm.share)


def _neighbours(place: tuple[int, ...], arm: Arm) -> list[tuple[int, ...]]:
    return [
        (*place[:axis], rung, *place[axis + 1 :])
        for axis, values in enumerate(arm.tune.values())
        for rung in (place[axis] - 1, place[axis] + 1)
        if 0 <= rung < len(values)
    ]


def _validation_error(row: Row) -> float:
    if row["status"] != "ok":
        return float("inf")
    return row["validation_rmse"] if "validation_rmse" in row else -row["validation_ndcg@100"]


def _chosen_epochs(arm: Arm, row: Row) -> Row:
    """A rating model's final fit has no validation ratings to stop on; a ranking model's has."""
    return (
        {"epochs": int(row["kept_epoch"])}
        if arm.protocol == "ratings" and "kept_epoch" in row
        else {}
    )
