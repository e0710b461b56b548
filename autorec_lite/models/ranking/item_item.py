"""Sparse models that score a history x as x B, for an item-by-item matrix B with no diagonal."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.memory import FULL_ENOUGH, reach_of
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.settings import AMOUNT, COUNT, FLAG, POSITIVE
from autorec_lite.models.tuning import steps_around
from autorec_lite.training import Validation


class ItemKNN(RankingModel, saves={"weights": "weights_"}):
    """An item's score is the sum of its cosines with those of its neighbours that were clicked."""

    neighbours: Annotated[
        int | None,
        COUNT,
        "how many similar items each keeps. None: chosen on validation, from 100.",
    ] = None
    shrinkage: Annotated[
        float | None,
        AMOUNT,
        "added to the cosine's denominator, so that rare matches count for less. None: chosen "
        "on validation, from 10.",
    ] = None
    average: Annotated[
        bool,
        FLAG,
        "score an item by its mean click, plus the weighted average of how far its neighbours' "
        "clicks lie above theirs, as neighbours for ratings do.",
    ] = False
    _worthwhile_gain = WORTHWHILE_GAIN

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        from autorec_lite.models.pairs import as_rows, both_ways, in_shares, nearest

        X, lengths = both_ways(clicks.matrix), np.sqrt(clicks.item_counts, dtype=np.float32)
        n = min(int(self._setting("neighbours")), clicks.n_items)
        shrinkage = np.float32(self._setting("shrinkage"))
        shares = in_shares(lambda items: nearest(X, items, lengths, n, shrinkage), clicks.n_items)
        cosines = as_rows(shares)
        self.weights_ = (normalize(cosines, "l1") if self.average else cosines).T.tocsr()

    def _score(self, history: csr_array) -> Floats:
        scores = (history @ self.weights_).toarray()
        if self.average:
            means = self.train_.item_counts / self.train_.n_users
            scores += means - means @ self.weights_
        return scores

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"neighbours": [12, 25, 50, 100, 200, 400], "shrinkage": steps_around(10, 3)}

    def _floats_needed(self, train: Ratings) -> float:
        return 6 * np.minimum(reach_of(train), self.neighbours or 400).sum()


class SLIM(RankingModel, saves={"weights": "weights_"}):
    """A non-negative elastic net for each item (Ning and Karypis, 2011).

    Minimises `||x_j - X b||² / 2 + l1 ||b||_1 + l2 ||b||² / 2`.
    """

    l1: Annotated[float, POSITIVE, "sets weights to zero. For no sparsity, use EASE."] = 0.5
    l2: Annotated[
        float | None, AMOUNT, "shrinks the weights. None: chosen on validation, from 250."
    ] = None
    candidates: Annotated[
        int, COUNT, "for each item, at most this many others are tried, the most promising first."
    ] = 750
    _worthwhile_gain = WORTHWHILE_GAIN

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        from autorec_lite.models.pairs import as_rows, in_shares
        from autorec_lite.models.ranking.elastic_net import (
            NEWCOMERS,
            PAIRS_PER_CLICK,
            gram_of,
            regress,
        )

        G, l1, l2 = gram_of(clicks), np.float32(self.l1), np.float32(self._setting("l2"))
        settings = l1, l2, int(self.candidates), (NEWCOMERS, PAIRS_PER_CLICK)
        shares = in_shares(
            lambda items: regress(G, items, *settings), clicks.n_items, "SLIM", self.progress
        )
        back = np.argsort(G.order)
        self.weights_ = as_rows(shares)[back].T.tocsr()[back]

    def _score(self, history: csr_array) -> Floats:
        return (history @ self.weights_).toarray()

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"l2": steps_around(250, 2.5, reach=6)}

    def _floats_needed(self, train: Ratings) -> float:
        reach = reach_of(train)
        pairs = np.where(reach > FULL_ENOUGH * train.n_items, train.n_items, 2 * reach)
        return pairs.sum() + 4 * np.minimum(reach, self.candidates).sum()
