"""Weighted matrix factorisation (Hu, Koren and Volinsky, 2008), solved by `implicit`."""

from dataclasses import dataclass

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.checks import require_amount, require_count, require_memory
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.training import Validation


@dataclass(kw_only=True, eq=False, repr=False)
class WMF(RankingModel):
    """Fits ones for clicks and zeros elsewhere. A user is folded in against fixed item vectors.

    Args:
        confidence: how many times more a click weighs than an empty cell.
    """

    rank: int = 64
    penalty: float = 30.0
    confidence: float = 3.0
    sweeps: int = 15

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        require_memory(2 * (clicks.n_users + clicks.n_items) * self.rank, "WMF")
        with threadpool_limits(1, "blas"):  # the solver has threads of its own
            solver = AlternatingLeastSquares(
                self.rank,
                self.penalty,
                self.confidence,
                iterations=self.sweeps,
                num_threads=torch.get_num_threads(),
                random_state=self.seed,
            )
            solver.fit(csr_matrix(clicks.matrix, dtype=np.float32), show_progress=False)
        self.item_factors_ = solver.item_factors

    def _score(self, history: csr_array) -> Floats:
        """One ridge regression per user: (Q' C Q + penalty I) p = Q' C x."""
        Q = self.item_factors_
        shared = Q.T @ Q + self.penalty * np.eye(self.rank, dtype=Q.dtype)
        users = [
            np.linalg.solve(
                shared + (self.confidence - 1) * own.T @ own, self.confidence * own.sum(0)
            )
            for own in np.split(Q[history.indices], history.indptr[1:-1])
        ]
        return np.stack(users) @ Q.T

    def _check_settings(self) -> None:
        super()._check_settings()
        require_count(rank=self.rank, sweeps=self.sweeps)
        require_amount(penalty=self.penalty, confidence=self.confidence)
        if not (self.penalty and self.confidence):
            raise ValueError("WMF needs a penalty and a confidence above 0.")
