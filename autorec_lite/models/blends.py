"""The weighted mean of models that err differently. With none named, our two best recipes."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.memory import require_memory
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.item_item import SLIM
from autorec_lite.models.ranking.linear_vae import LinearVAE
from autorec_lite.models.rating.autorec import AutoRec
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.bayesian import BayesianMF
from autorec_lite.models.settings import AMOUNT, Rule, check_settings
from autorec_lite.models.tuning import Place, climb
from autorec_lite.training import Validation

RATING_WEIGHT, RANKING_WEIGHT = 0.3, 0.6  # as chapter 11's study chose them for our own pairs
SIZES = [0, *2.0 ** np.arange(-4, 6)]  # of a weight, before all are scaled to sum to one
HANDED_ON = ("seed", "progress", "device", "checkpoint")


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


class RatingBlend(RatingModel, saves={"members": "members_"}):
    """Averages predicted ratings. After `fit`, `members_` has the models, and `weights_` theirs.

    Each member is fitted afresh, and tunes itself, on the training ratings alone.
    """

    models: Annotated[
        Sequence[RatingModel] | None,
        _members(RatingModel),
        f"None: `AutoRec`, by default with a weight of {RATING_WEIGHT}, and `BayesianMF`.",
    ] = None
    weight: Weight = None
    device: Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    @property
    def weights_(self) -> Floats:
        return _weights(self, RATING_WEIGHT)

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        _fit_members(self, self.models or [AutoRec(), BayesianMF()], validation)

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self.weights_ @ [member._predict_any(users, items) for member in self.members_]

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"weight": [None]} if self.models else {}  # one fit, which tries them all


class RankingBlend(RankingModel, saves={"members": "members_"}):
    """Averages scores. After `fit`, `members_` has the models, and `weights_` theirs.

    Each member is fitted afresh, and tunes itself, on the training clicks alone.
    """

    models: Annotated[
        Sequence[RankingModel] | None,
        _members(RankingModel),
        "their scores for each user are brought to a mean of 0 and a deviation of 1. None: "
        f"`LinearVAE`, by default with a weight of {RANKING_WEIGHT}, and `SLIM`, which both "
        "estimate clicks of 0 or 1 and so need no scaling.",
    ] = None
    weight: Weight = None
    device: Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    @property
    def weights_(self) -> Floats:
        return _weights(self, RANKING_WEIGHT)

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        _fit_members(self, self.models or [LinearVAE(), SLIM()], validation)

    def _score(self, history: csr_array) -> Floats:
        scores = (member._scores(history) for member in self.members_)
        scaled = map(_standardised, scores) if self.models else scores
        return reduce(np.add, map(np.multiply, scaled, self.weights_.tolist()))

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"weight": [None]} if self.models else {}  # one fit, which tries them all


def _fit_members(blend: Any, models: Sequence, validation: Validation | None) -> None:
    given = {
        n: getattr(blend, n) for n in HANDED_ON if getattr(blend, n) != getattr(type(blend), n)
    }
    blend.members_ = [clone(model) for model in models]
    for member in blend.members_:  # whatever will be refused, before anything is trained
        check_settings(
            member.set_params(**{n: given[n] for n in given.keys() & member.get_params()})
        )
        require_memory(member._floats_needed(blend.train_), type(member).__name__)
    if len(blend.weights_) != len(models):
        raise ValueError(f"weight must have a number for each of the {len(models)} models.")
    for member in blend.members_:
        member.fit(blend.train_)
    if validation and blend.models and blend.weight is None:
        _choose_weights(blend, validation)


def _choose_weights(blend: Any, validation: Validation) -> None:
    errors: dict[tuple, float] = {}  # sizes in the same ratio are the same blend

    def error(place: Place) -> float:
        if not (total := sum(SIZES[at] for at in place)):
            return np.inf
        blend.chosen_["weight"] = weights = tuple(float(SIZES[at] / total) for at in place)
        if weights not in errors:
            errors[weights] = validation.error()
        return errors[weights]

    climb({str(at): SIZES for at in range(len(blend.members_))}, error)
    blend.chosen_["weight"] = min(errors, key=errors.__getitem__)


def _weights(blend: Any, of_our_pair: float) -> Floats:
    n = len(blend.members_)
    unset = blend.chosen_.get("weight", [1] * n) if blend.models else of_our_pair
    weight = unset if blend.weight is None else blend.weight
    sizes = np.array(
        weight if np.ndim(weight) else [weight] + [(1 - weight) / max(n - 1, 1)] * (n - 1)
    )
    return sizes / sizes.sum()


def _standardised(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / np.maximum(centred.std(axis=1, keepdims=True), np.finfo(scores.dtype).tiny)
