"""EASE: a linear autoencoder with a closed form."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from sklearn.utils import gen_batches

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.settings import AMOUNT, POSITIVE
from autorec_lite.models.tuning import steps_around
from autorec_lite.sparse import Cells, from_scipy, gram, sparse_times_dense
from autorec_lite.training import Validation

ITEMS_AT_ONCE = 1024
LARGEST_SEARCHED = 6000  # rows of the inverse, whose cost is their cube
ALONG = "None: chosen along with the penalty, or 0 if that is given."


class EASE(RankingModel, saves={"weights": "weights_", "inverse": "inverse_", "own": "own_"}):
    """Ridge regression of each item on all the others, in closed form (Steck, 2019).

    Given a `penalty` alone, this is the paper's model. With fewer users than items, it gives the
    same scores from a table of user pairs, and its `weights_` are None.
    """

    penalty: Annotated[
        float | None,
        POSITIVE,
        "lambda, on the sum of the squared weights. None: chosen on validation. With over 6,000 "
        "users and items, one inverse serves, and only `discount` is chosen.",
    ] = None
    penalty_per_click: Annotated[
        float | None, AMOUNT, f"each of an item's clicks adds this to its lambda. {ALONG}"
    ] = None
    balance: Annotated[
        float | None, AMOUNT, f"a user's error is divided by their clicks to this power. {ALONG}"
    ] = None
    discount: Annotated[
        float | None, AMOUNT, f"an item's score is divided by its clicks to this power. {ALONG}"
    ] = None
    weights_: Any = None
    inverse_: Any = None
    own_: Any = None
    _needs_no_refit = ("discount",)
    _worthwhile_gain = WORTHWHILE_GAIN

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        weights = self._user_weights()
        if clicks.n_users < clicks.n_items:
            self._fit_by_user(clicks.by_item, weights)
        else:
            P = ridge_inverse(clicks.matrix, weights, self._penalties())
            self.weights_ = P.div_(-P.diagonal().clone()).fill_diagonal_(0).numpy()

    def _fit_by_user(self, by_item: csr_array, weights: Floats) -> None:
        """Woodbury's identity: L P = I - X' K X / L, where K inverts X X' / L + 1 / weights."""
        K = ridge_inverse(by_item, 1 / self._penalties(), 1 / weights)
        parts = []
        for items in gen_batches(by_item.shape[0], ITEMS_AT_ONCE):
            cells, ones = from_scipy(by_item[items])
            products = sparse_times_dense(cells, ones, K).take(cells.flat)
            parts.append(torch.zeros(cells.shape[0]).index_add_(0, cells.rows, products))
        self.inverse_ = K.numpy()
        self.own_ = torch.cat(parts).numpy() / self._penalties()  # the diagonal of X' K X / L

    def _score(self, history: csr_array) -> Floats:
        if self.weights_ is not None:
            return (history @ self.weights_) * self._discounts()
        shared = csr_array(history @ diags_array(1 / self._penalties()) @ self.train_.by_item)
        users = sparse_times_dense(*from_scipy(shared), torch.from_numpy(self.inverse_))
        return self._through_users(users, history)

    def _score_users(self, users: Indices) -> Floats:
        """What a training user shares with the others is a row of K's inverse, so K cancels it."""
        history = self.train_.matrix[users]
        if self.inverse_ is None or not np.diff(history.indptr).all():
            return super()._score_users(users)
        rows = self.inverse_[users] / -self._user_weights()[users, None].astype(np.float32)
        rows[np.arange(len(users)), users] += 1
        return self._through_users(torch.from_numpy(rows), history)

    def _through_users(self, users: torch.Tensor, history: csr_array) -> Floats:
        scores = sparse_times_dense(*self._by_item, users.T).T.contiguous().numpy()
        scores[history.tocoo().coords] -= self.own_[history.indices]
        return np.multiply(scores, self._discounts() / (1 - self.own_), out=scores)

    @cached_property
    def _by_item(self) -> tuple[Cells, torch.Tensor]:
        return from_scipy(self.train_.by_item)

    def _user_weights(self) -> Floats:
        counts = self.train_.user_counts
        return (np.maximum(counts, 1) / counts.mean()) ** -self._setting("balance")

    def _discounts(self) -> Floats:
        counts = np.maximum(self.train_.item_counts, 1).astype(np.float32)
        return counts ** -float(self._setting("discount"))

    def _penalties(self) -> Floats:
        extra = self._setting("penalty_per_click") * self.train_.item_counts
        return (self._setting("penalty") + extra).astype(np.float32)

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        if self.penalty is not None:
            return {"penalty_per_click": [0.0], "balance": [0.0], "discount": [0.0]}
        searched = min(train.matrix.shape) <= LARGEST_SEARCHED
        return {
            "penalty": steps_around(80, 2.5, reach=6 * searched),
            "penalty_per_click": steps_around(0.8, 2.5, reach=3 * searched),
            "balance": [0.0, 0.5, 1.0] if searched else [0.5],
            "discount": [0.0, 0.05, 0.1, 0.2, 0.3],
        }

    def _floats_needed(self, train: Ratings) -> float:
        return 1.2 * min(train.matrix.shape) ** 2


def ridge_inverse(X: csr_array, weights: Floats, penalties: Floats) -> torch.Tensor:
    """The inverse of X' diag(weights) X + diag(penalties)."""
    G = torch.from_numpy(gram(csr_array(diags_array(weights) @ X), X))
    G.diagonal().add_(torch.from_numpy(penalties))
    # G is symmetric, and its transpose has the layout in which LAPACK works in place.
    torch.cholesky_inverse(torch.linalg.cholesky(G.T, out=G.T), out=G.T)
    return G
