"""The rankings that any recommender must beat."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import rankdata

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.settings import POSITIVE
from autorec_lite.models.tuning import steps_around
from autorec_lite.training import Validation


class Popularity(RankingModel, saves={"shares": "shares_"}):
    """Offers everyone the most clicked items that they have not seen."""

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self.shares_ = clicks.item_counts / clicks.n_users

    def _score(self, history: csr_array) -> Floats:
        return np.broadcast_to(self.shares_, history.shape)


class Trending(RankingModel, saves={"shares": "shares_"}):
    """Offers everyone what was most clicked lately. It needs times."""

    half_life: Annotated[
        float | None,
        POSITIVE,
        "a click counts half once this share of all the clicks have come after it. None: chosen "
        "on the latest clicks, from 0.04.",
    ] = None
    _times = "needed"

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self.shares_ = recent_counts(clicks, self._setting("half_life")) / clicks.n_users

    def _score(self, history: csr_array) -> Floats:
        return np.broadcast_to(self.shares_, history.shape)

    def _score_strangers(self) -> Floats:
        return self.shares_

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"half_life": steps_around(0.04, 2, reach=6)}


def recent_counts(clicks: Ratings, half_life: float) -> Floats:
    """Each item's clicks, weighted so that they add up to all the clicks.

    Age is counted in clicks, so neither the times' unit nor one stray date matters.
    """
    ranks = rankdata(clicks.require_times("Recency"))
    weights = 0.5 ** ((ranks.max() - ranks) / len(clicks) / half_life)
    return np.bincount(clicks.item_indices, weights / weights.mean(), clicks.n_items).astype("f4")
