"""Linear models that score a history x as x B, for an item-by-item matrix B with no diagonal."""

from typing import Annotated, Any

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.memory import FULL_ENOUGH, reach_of
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.settings import AMOUNT, COUNT, POSITIVE
from autorec_lite.sparse import from_scipy, gram, sparse_times_dense
from autorec_lite.training import Validation

ITEMS_AT_ONCE = 1024


class EASE(RankingModel, saves={"weights": "weights_", "inverse": "inverse_", "own": "own_"}):
    """Ridge regression of each item on all the others, in closed form (Steck, 2019).

    With fewer users than items, it gives the same scores from a table of user pairs, and its
    `weights_` are None.
    """

    penalty: Annotated[float, POSITIVE, "lambda, on the sum of the squared weights."] = 500.0
    weights_: Any = None
    inverse_: Any = None
    own_: Any = None

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        if clicks.n_users < clicks.n_items:
            self._fit_by_user(clicks.matrix.T.tocsr())
        else:
            P = ridge_inverse(clicks.matrix, self.penalty)
            self.weights_ = P.div_(-P.diagonal().clone()).fill_diagonal_(0).numpy()

    def _fit_by_user(self, by_item: csr_array) -> None:
        """By Woodbury's identity, lambda P = I - X' K X, where K inverts X X' + lambda I."""
        K = ridge_inverse(by_item, self.penalty)
        parts = []
        for items in gen_batches(by_item.shape[0], ITEMS_AT_ONCE):
            cells, ones = from_scipy(by_item[items])
            products = sparse_times_dense(cells, ones, K).take(cells.flat)
            parts.append(torch.zeros(cells.shape[0]).index_add_(0, cells.rows, products))
        self.inverse_, self.own_ = K.numpy(), torch.cat(parts).numpy()  # own_: X' K X's diagonal

    def _score(self, history: csr_array) -> Floats:
        if self.weights_ is not None:
            return history @ self.weights_
        X = self.train_.matrix.astype(np.float32)
        K, by_item = torch.from_numpy(self.inverse_), from_scipy(X.T.tocsr())
        shares = sparse_times_dense(*from_scipy(csr_array(X @ history.T).T.tocsr()), K)
        scores = sparse_times_dense(*by_item, shares.T).T.contiguous().numpy()
        scores[history.tocoo().coords] -= self.own_[history.indices]
        return scores / (1 - self.own_)

    def _floats_needed(self, train: Ratings) -> float:
        return 2.2 * min(train.matrix.shape) ** 2


def ridge_inverse(X: csr_array, penalty: float) -> torch.Tensor:
    """The inverse of X'X + penalty I."""
    G = torch.from_numpy(gram(X, X))
    G.diagonal().add_(penalty)
    G = torch.linalg.cholesky(G)
    return torch.cholesky_inverse(G).T  # symmetric, and this way round its rows are contiguous


class ItemKNN(RankingModel, saves={"weights": "weights_"}):
    """An item's score is the sum of its cosines with those of its neighbours that were clicked."""

    neighbours: Annotated[int, COUNT, "how many similar items each item keeps."] = 100
    shrinkage: Annotated[
        float, AMOUNT, "added to the cosine's denominator, so that rare matches count for less."
    ] = 10.0

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        from autorec_lite.models.pairs import as_rows, both_ways, in_shares, nearest

        X, lengths = both_ways(clicks.matrix), np.sqrt(clicks.item_counts, dtype=np.float32)
        n, shrinkage = min(int(self.neighbours), clicks.n_items), np.float32(self.shrinkage)
        shares = in_shares(lambda items: nearest(X, items, lengths, n, shrinkage), clicks.n_items)
        self.weights_ = as_rows(shares).T.tocsr()

    def _score(self, history: csr_array) -> Floats:
        return (history @ self.weights_).toarray()

    def _floats_needed(self, train: Ratings) -> float:
        return 6 * train.n_items * min(self.neighbours, train.n_items)


class SLIM(RankingModel, saves={"weights": "weights_"}):
    """A non-negative elastic net for each item (Ning and Karypis, 2011).

    Minimises `||x_j - X b||² / 2 + l1 ||b||_1 + l2 ||b||² / 2`.
    """

    l1: Annotated[float, POSITIVE, "sets weights to zero. For no sparsity, use EASE."] = 0.5
    l2: Annotated[float, AMOUNT, "shrinks the weights."] = 250.0
    candidates: Annotated[
        int, COUNT, "for each item, at most this many others are tried, the most promising first."
    ] = 750

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        from autorec_lite.models.pairs import as_rows, in_shares
        from autorec_lite.models.ranking.elastic_net import NEWCOMERS, gram_of, regress

        G, l1, l2 = gram_of(clicks), np.float32(self.l1), np.float32(self.l2)
        settings = l1, l2, int(self.candidates), NEWCOMERS
        shares = in_shares(
            lambda items: regress(G, items, *settings), clicks.n_items, "SLIM", self.progress
        )
        back = np.argsort(G.order)
        self.weights_ = as_rows(shares)[back].T.tocsr()[back]

    def _score(self, history: csr_array) -> Floats:
        return (history @ self.weights_).toarray()

    def _floats_needed(self, train: Ratings) -> float:
        reach = reach_of(train)
        pairs = np.where(reach > FULL_ENOUGH * train.n_items, train.n_items, 2 * reach)
        return pairs.sum() + 4 * np.minimum(reach, self.candidates).sum()
