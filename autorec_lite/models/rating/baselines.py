"""The two predictions that any rating model must beat."""

import math
from typing import Annotated

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.biases import BIAS_PENALTY
from autorec_lite.models.settings import AMOUNT
from autorec_lite.models.tuning import doublings
from autorec_lite.training import Validation


class MeanBaseline(RatingModel):
    """Predicts the mean training rating for every pair."""

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        """Every rating model already has the mean."""

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self._baseline(users, items)

    def _predict_rows(self, users: Indices) -> Floats:
        return self._baseline_rows(users)

    def _bias_penalty(self) -> float:
        return math.inf


class BiasBaseline(RatingModel):
    """Predicts the mean plus a user's and an item's bias."""

    penalty: Annotated[float | None, AMOUNT, "on the biases. None: chosen on validation."] = None

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        """Every rating model already fits biases, for its cold cases."""

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self._baseline(users, items)

    def _predict_rows(self, users: Indices) -> Floats:
        return self._baseline_rows(users)

    def _bias_penalty(self) -> float:
        return self.penalty or 0

    def _after_trials(self, validation: Ratings) -> None:
        """These are the tuned biases."""

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"penalty": doublings(BIAS_PENALTY)}
