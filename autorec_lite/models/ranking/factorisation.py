"""Weighted matrix factorisation (Hu, Koren and Volinsky, 2008)."""

from typing import Annotated

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.settings import COUNT, POSITIVE
from autorec_lite.sparse import Cells, from_scipy, sampled_product, sparse_times_dense
from autorec_lite.training import Validation, seeded

CONJUGATE_STEPS = 3  # enough, since each sweep starts from the last one's answer
ROUNDING = 1e-6  # a smaller score is noise, and must not pass for a preference


class WMF(RankingModel, saves={"item_factors": "item_factors_"}):
    """Fits ones for clicks and zeros elsewhere. A user is folded in against fixed item vectors."""

    rank: Annotated[int, COUNT, "the length of each user's and item's vector."] = 64
    penalty: Annotated[
        float | None,
        POSITIVE,
        "on the vectors' norms. None is 30, or less on a file so small that 30 would zero them.",
    ] = None
    confidence: Annotated[float, POSITIVE, "how many empty cells a click weighs as much as."] = 3.0
    sweeps: Annotated[int, COUNT, "how often every vector is improved."] = 15

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        by_user, by_item = from_scipy(clicks.matrix)[0], from_scipy(clicks.matrix.T.tocsr())[0]
        with seeded(self.seed):
            P, Q = (0.01 * torch.randn(n, self.rank) for n in clicks.matrix.shape)
        for _ in range(self.sweeps):
            P = self._improve(P, Q, by_user)
            Q = self._improve(Q, P, by_item)
        self.item_factors_ = Q.numpy()

    def _improve(self, P: Tensor, Q: Tensor, clicks: Cells) -> Tensor:
        """Move every row of P towards the solution in `_score`, by conjugate gradients."""
        shared = Q.T @ Q + self._penalty() * torch.eye(self.rank)

        def residual_of(P: Tensor, target: float) -> Tensor:
            at_clicks = target - (self.confidence - 1) * sampled_product(clicks, P, Q)
            return sparse_times_dense(clicks, at_clicks, Q).addmm_(P, shared, alpha=-1)

        direction = residual = residual_of(P, self.confidence)
        size = _dots(residual, residual)
        for _ in range(CONJUGATE_STEPS):
            change = residual_of(direction, 0)
            step = (-size / _dots(direction, change)).nan_to_num_(0, 0, 0)  # 0 / 0 once solved
            P, residual = P.addcmul(step, direction), residual.addcmul(step, change)
            size, last_size = _dots(residual, residual), size
            direction = residual.addcmul((size / last_size).nan_to_num_(0, 0, 0), direction)
        return P

    def _score(self, history: csr_array) -> Floats:
        """One ridge regression per user: (Q' C Q + penalty I) p = Q' C x."""
        Q = self.item_factors_
        shared = Q.T @ Q + self._penalty() * np.eye(self.rank, dtype=Q.dtype)
        users = [
            np.linalg.solve(
                shared + (self.confidence - 1) * own.T @ own, self.confidence * own.sum(0)
            )
            for own in np.split(Q[history.indices], history.indptr[1:-1])
        ]
        scores = np.stack(users) @ Q.T
        return scores * (np.abs(scores) > ROUNDING)

    def _penalty(self) -> float:
        return min(30, len(self.train_) ** 0.5 / 4) if self.penalty is None else self.penalty

    def _floats_needed(self, train: Ratings) -> float:
        return 6 * (train.n_users + train.n_items) * self.rank


def _dots(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(dim=1, keepdim=True)
