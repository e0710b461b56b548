"""The weighted mean of models that err differently. With none named, our two best recipes."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.metrics import rmse
from autorec_lite.models import neural
from autorec_lite.models.members import adopted, fit_member, settled
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.ranking.candidates import candidates
from autorec_lite.models.ranking.item_item import SLIM
from autorec_lite.models.ranking.linear_vae import LinearVAE
from autorec_lite.models.ranking.popularity import recent_counts
from autorec_lite.models.ranking.shortlist import Shortlist
from autorec_lite.models.rating.autorec import AutoRec
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.bayesian import BayesianMF
from autorec_lite.models.settings import AMOUNT, Rule
from autorec_lite.models.tuning import climb
from autorec_lite.training import Validation

SIZES = [0, *2.0 ** np.arange(-3, 5)]  # of a weight, against its first value
USERS_FOR_SCALE = 100
LIFT_HALF_LIFE, RECENCIES = 0.04, (0.0, 0.5, 1.0)
SAVES = {"members": "members_", "first_weights": "first_weights_"}


def _members(kind: type) -> Rule:
    def allows(models: Any) -> bool:
        several = isinstance(models, list | tuple) and len(models) > 0
        return several and all(isinstance(model, kind) for model in models)

    return Rule(f"a list of models that are each a {kind.__name__}", allows)


Weight = Annotated[
    float | Sequence[float] | None,
    Rule(
        "a number from 0 to 1, or a list of numbers",
        lambda w: (
            all(map(AMOUNT.allows, w)) and any(w) if np.ndim(w) else AMOUNT.allows(w) and w <= 1
        ),
    ),
    "one for each model, or the first one's share, with the rest split evenly. It is read when "
    "scoring, so it can change with no refit. None: chosen on validation.",
]
Device = Annotated[neural.Device, "Like `seed` and `checkpoint`, it is handed on to the members."]


class RatingBlend(RatingModel, saves=SAVES):
    """Averages predicted ratings. After `fit`, `members_` has the models, and `weights_` theirs."""

    models: Annotated[
        Sequence[RatingModel] | None,
        _members(RatingModel),
        "each is fitted afresh, and tunes itself. None: `AutoRec` and `BayesianMF`.",
    ] = None
    weight: Weight = None
    device: Device = "auto"
    checkpoint: neural.CheckpointFolder = None
    first_weights_: Any = None

    @property
    def weights_(self) -> Floats:
        return _weights(self)

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        ours = [(AutoRec(), 0.3), (BayesianMF(), 0.7)]
        _fit_members(self, ours, validation)
        if validation and self.weight is None:
            pairs = self.train_.locate(validation.data)
            parts = np.array([member._predict_any(*pairs) for member in self.members_])
            actual = self._to_stars(validation.data).values
            _choose_weights(self, lambda weights: rmse(actual, weights @ parts), 0)

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self.weights_ @ [member._predict_any(users, items) for member in self.members_]

    def _predict_rows(self, users: Indices) -> Floats:
        return _weighted_sum((m._score_users(users) for m in self.members_), self.weights_.tolist())

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"weight": [None]}  # one fit, which tries them all


class RankingBlend(RankingModel, saves=SAVES | {"scales": "scales_", "lift": "lift_"}):
    """Averages scores. After `fit`, `members_` has the models, and `weights_` theirs."""

    models: Annotated[
        Sequence[RankingModel] | None,
        _members(RankingModel),
        "each is fitted afresh, and tunes itself. Its scores are divided by their usual deviation. "
        "None: those of `EASE`, `LinearVAE`, `WMF`, `SLIM`, `ItemKNN` and `Trending` that suit "
        "the data and help on validation. With a `weight`, None is `LinearVAE` and `SLIM`, "
        "unscaled.",
    ] = None
    weight: Weight = None
    recency: Annotated[
        float | None,
        AMOUNT,
        "the scores of models that ignore times are multiplied by an item's recent share of the "
        "clicks over its all-time share, to this power. None: chosen along with the weights, on "
        "the latest clicks, or else 0.",
    ] = None
    device: Device = "auto"
    checkpoint: neural.CheckpointFolder = None
    first_weights_: Any = None
    scales_: Any = (1.0,)
    lift_: Any = None

    @property
    def _times(self) -> Any:
        needed = self.recency or any(model._times == "needed" for model in self.models or ())
        return "needed" if needed else "used"

    @property
    def weights_(self) -> Floats:
        return _weights(self)

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        if self.recency or clicks.times is not None:
            recent = recent_counts(clicks, LIFT_HALF_LIFE)
            self.lift_ = ((recent + 1) / (clicks.item_counts + 1)).astype(np.float32)
        if self.models is None and self.weight is not None:  # both estimate clicks of 0 or 1
            _fit_members(self, [(LinearVAE(), 1), (SLIM(l2=250.0), 1)], validation)
            return
        _fit_members(self, [] if self.models else candidates(clicks), validation)
        self._measure_scales()
        if validation and self.weight is None:
            self._choose(Shortlist(self, validation.data))
            self._measure_scales()

    def _choose(self, shortlist: Shortlist) -> None:
        is_open = self.recency is None and self.lift_ is not None
        powers = RECENCIES if is_open else [self.recency or 0.0]
        tilted = {power: shortlist.tilted(self._tilts(power)) for power in powers}
        scales = self.scales_

        def errors(weights: Floats) -> dict[float, float]:
            return {power: -tilted[power].ndcg(weights / scales) for power in powers}

        weights = _choose_weights(self, lambda w: min(errors(w).values()), WORTHWHILE_GAIN)
        if is_open:
            self.chosen_["recency"] = min(powers, key=errors(weights).__getitem__)

    def _tilts(self, power: float) -> list[Any]:
        """For each member, what its score of each item is multiplied by."""
        if power and self.lift_ is None:
            self.train_.require_times("recency")
        tilt = self.lift_**power if power else 1
        return [tilt if member._times == "ignored" else 1 for member in self.members_]

    def _measure_scales(self) -> None:
        users = np.linspace(0, self.train_.n_users - 1, USERS_FOR_SCALE).astype(int)
        spreads = [member._score_users(users).std(axis=1).mean() for member in self.members_]
        self.scales_ = np.where(np.greater(spreads, 0), spreads, 1)

    def _score(self, history: csr_array) -> Floats:
        return self._blend(member._raw_scores(history) for member in self.members_)

    def _score_users(self, users: Indices) -> Floats:
        if not self.train_.user_counts[users].all():
            return super()._score_users(users)
        return self._blend(m._score_users(users)[:, : self.train_.n_items] for m in self.members_)

    def _blend(self, scores: Iterable[Floats]) -> Floats:
        power = self.chosen_.get("recency", 0) if self.recency is None else self.recency
        weights = (self.weights_ / self.scales_).tolist()
        return _weighted_sum(scores, map(operator.mul, self._tilts(power), weights))

    def _score_strangers(self) -> Floats:
        timely = [member for member in self.members_ if member._times != "ignored"]
        return timely[0]._score_strangers() if timely else super()._score_strangers()

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"weight": [None]}  # one fit, which tries them all


def _fit_members(blend: Any, ours: Sequence[tuple], validation: Validation | None) -> None:
    """`ours` has the models to use if none were given, each with its first weight."""
    models, blend.first_weights_ = zip(*([(m, 1) for m in blend.models or ()] or ours), strict=True)
    blend.members_ = [adopted(blend, model, blend.train_) for model in models]
    if len(blend.weights_) != len(models):
        raise ValueError(f"weight must have a number for each of the {len(models)} models.")
    for member in blend.members_:
        fit_member(member, blend.train_, validation if blend.weight is None else None)


def _choose_weights(blend: Any, error: Callable[[Floats], float], min_gain: float) -> Floats:
    """Return a weight for each member that was tried. Ours that get none are then dropped."""

    def error_of(sizes: Floats) -> float:
        return error(sizes / sizes.sum()) if sizes.any() else np.inf

    values = {str(at): SIZES for at in range(len(blend.members_))}
    place = climb(
        values, lambda place: error_of(np.take(SIZES, place) * blend.first_weights_), min_gain
    )
    sizes = np.take(SIZES, place or ()) * blend.first_weights_
    for at in np.argsort(sizes):
        if error_of(without := sizes * (np.arange(len(sizes)) != at)) <= error_of(sizes):
            sizes = without
    kept = np.flatnonzero((sizes > 0) | bool(blend.models))
    blend.members_ = [blend.members_[at] for at in kept]
    weights = tuple((sizes[kept] / sizes.sum()).tolist())
    blend.chosen_ |= {"models": list(map(settled, blend.members_)), "weight": weights}
    return sizes / sizes.sum()


def _weights(blend: Any) -> Floats:
    n, unset = len(blend.members_), blend.chosen_.get("weight", blend.first_weights_)
    weight = unset if blend.weight is None else blend.weight
    sizes = np.array(
        weight if np.ndim(weight) else [weight] + [(1 - weight) / max(n - 1, 1)] * (n - 1)
    )
    return sizes / sizes.sum()


def _weighted_sum(parts: Iterable[Floats], weights: Iterable) -> Floats:
    return reduce(np.add, map(np.multiply, parts, weights))
