"""The two predictions that any rating model must beat."""

import math
from dataclasses import dataclass

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.penalised import PenalisedModel
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.biases import BIAS_PENALTY
from autorec_lite.training import Validation


class _BiasesOnly(RatingModel):
    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        """Nothing is left to learn: every rating model already fits biases, for its cold cases."""

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self._baseline(users, items)


class MeanBaseline(_BiasesOnly):
    """Predicts the mean training rating for every pair."""

    def _bias_penalty(self) -> float:
        return math.inf


@dataclass(kw_only=True, eq=False, repr=False)
class BiasBaseline(PenalisedModel, _BiasesOnly):
    """Predicts the mean plus a user's and an item's bias.

    Args:
        penalty: the ridge penalty on the biases. None: chosen on validation.
    """

    def _bias_penalty(self) -> float:
        return self._penalty()

    def _first_penalty(self, train: Ratings) -> float:
        return BIAS_PENALTY
