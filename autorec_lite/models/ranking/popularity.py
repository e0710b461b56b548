"""The ranking that any recommender must beat."""

import numpy as np
from scipy.sparse import csr_array

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.training import Validation


class Popularity(RankingModel, saves={"shares": "shares_"}):
    """Offers everyone the most clicked items that they have not seen."""

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self.shares_ = clicks.item_counts / clicks.n_users

    def _score(self, history: csr_array) -> Floats:
        return np.broadcast_to(self.shares_, history.shape)
