"""What a study is, and which fits it needs next given the ones that are done."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from autorec_lite.models.base import Model
from autorec_lite.models.presets import make_model
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.tuning import Place, climb, values_at
from autorec_lite.training import OwnCode

Row = dict[str, Any]
Protocol = Literal["ratings", "blog", "users", "given", "time", "items"]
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
    own_code: str = ""  # a hash, if the model runs any code of the reader's
    recipe: Model | None = field(default=None, compare=False)  # None: the preset with `settings`

    def columns(self) -> Row:
        return {name: v for name, v in vars(self).items() if name != "recipe" and v != ""}


@dataclass(frozen=True)
class Arm:
    """One line of a table: a preset or a model, its fixed settings, and the settings to tune.

    Each entry of `tune` lists a setting's values in order. The search starts from the middle
    ones, and moves to the best neighbour until none is better on validation by over `min_gain`.
    """

    label: str
    model: str | Model
    settings: Mapping[str, Any] = field(default_factory=dict)
    tune: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    protocol: Protocol = "ratings"
    min_gain: float = 0.0
    n_splits: int = 5
    share: float = 1.0

    def __post_init__(self) -> None:
        if self.tune and self.protocol in ("given", "time", "items"):
            raise ValueError(f"Under the protocol {self.protocol!r}, a model tunes itself.")


@dataclass(frozen=True)
class Study:
    """The arms of one table or figure, and the data sets on which the book runs it."""

    arms: Sequence[Arm]
    datasets: Sequence[str] = ("1m",)


def ladder(middle: float, factor: float = 2.0, rungs: int = 8) -> list[float]:
    """Values that rise by `factor`, with `rungs` of them on each side of `middle`."""
    return [float(f"{middle * factor**rung:.3g}") for rung in range(-rungs, rungs + 1)]


def build(model: str | Model, settings: Mapping[str, Any]) -> Model:
    return (make_model(model) if isinstance(model, str) else clone(model)).set_params(**settings)


def every_setting(model: str | Model, settings: Row) -> str:
    """Return JSON with the defaults spelled out, so that a row outlives a change of default."""
    return as_json(build(model, settings)._result_settings())


def as_json(settings: Row) -> str:
    return json.dumps(settings, default=_as_json)


def fits_so_far(
    arm: Arm, dataset: str, done: Callable[[Fit], Row | None], own_code: str = ""
) -> list[Fit]:
    """Return every fit of this arm that can be named yet. Once all are done, that is all of them.

    Tuning uses the first split's validation data alone, and the choice then serves every split.
    The winner comes last of the tuning fits.
    """
    model = build(arm.model, arm.settings)
    name = arm.model if isinstance(arm.model, str) else type(model).__name__
    protocol = arm.protocol
    if isinstance(model, RankingModel) and protocol == "ratings":
        protocol = "users"
    splits = [LIANG_SPLIT] if (dataset, protocol) == ("20m", "users") else range(arm.n_splits)
    tried: dict[Place, Fit] = {}

    def fit(split: int, stage: Any, chosen: Row) -> Fit:
        recipe = build(model, chosen | {"seed": split})
        settings = every_setting(recipe, {})
        return Fit(dataset, protocol, name, settings, split, stage, arm.share, own_code, recipe)

    def error(place: Place) -> float | None:
        tried[place] = fit(splits[0], "tune", values_at(arm.tune, place))
        return None if (row := done(tried[place])) is None else _validation_error(row)

    if not arm.tune:
        return [fit(split, "final", {}) for split in splits]
    if (place := climb(arm.tune, error, arm.min_gain)) is None:
        return list(tried.values())
    winner, chosen = tried.pop(place), values_at(arm.tune, place)
    # A rating model's final fit has no validation ratings to stop on; a ranking model's has.
    if protocol == "ratings" and "kept_epoch" in (row := done(winner) or {}):
        chosen["epochs"] = int(row["kept_epoch"])
    return [*tried.values(), winner, *(fit(split, "final", chosen) for split in splits)]


def _validation_error(row: Row) -> float:
    if row["status"] != "ok":
        return float("inf")
    return row["validation_rmse"] if "validation_rmse" in row else -row["validation_ndcg@100"]


def _as_json(value: Any) -> Any:
    if isinstance(value, Model):
        return {type(value).__name__: value._result_settings()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, type):
        return value.__name__
    return f"{getattr(value, '__name__', type(value).__name__)} {OwnCode(value).hash[:6]}"
