"""Weighted matrix factorisation (Hu, Koren and Volinsky, 2008)."""

from functools import cached_property
from typing import Annotated

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.settings import COUNT, POSITIVE
from autorec_lite.models.tuning import steps_around
from autorec_lite.sparse import Cells, from_scipy, sampled_product, sparse_times_dense
from autorec_lite.training import Validation, seeded

FOR_MORE_STEPS = (5, 15)  # confidences
FEW_CLICKS, MANY_VECTORS = 10_000, 100_000
FOLDING_STEPS, SOLVED = 50, 1e-10
ALONG = "None: chosen along with the penalty, or if that is given,"
ROUNDING = 1e-6  # a smaller score is noise, and must not pass for a preference


class WMF(RankingModel, saves={"item_factors": "item_factors_"}):
    """Fits ones for clicks and zeros elsewhere. A user is folded in against fixed item vectors."""

    rank: Annotated[
        int | None, COUNT, f"the length of each user's and item's vector. {ALONG} 64."
    ] = None
    penalty: Annotated[
        float | None,
        POSITIVE,
        "on the vectors' norms. None: chosen on validation.",
    ] = None
    confidence: Annotated[
        float | None, POSITIVE, f"how many empty cells a click weighs as much as. {ALONG} 3."
    ] = None
    sweeps: Annotated[int, COUNT, "how often every vector is improved."] = 15
    _worthwhile_gain = WORTHWHILE_GAIN

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        by_user, by_item = from_scipy(clicks.matrix)[0], from_scipy(clicks.by_item)[0]
        with seeded(self.seed):
            P, Q = (0.01 * torch.randn(n, self._setting("rank")) for n in clicks.matrix.shape)
        steps = 1 + sum(self._setting("confidence") > limit for limit in FOR_MORE_STEPS)
        steps = 3 if len(clicks) < FEW_CLICKS else steps  # where one user moves all the vectors
        for _ in range(self.sweeps):
            P = self._improve(P, Q, by_user, steps)
            Q = self._improve(Q, P, by_item, steps)
        self.item_factors_ = Q.numpy()

    def _improve(self, P: Tensor, Q: Tensor, clicks: Cells, steps: int) -> Tensor:
        L, inverse = self._basis(Q)
        return self._descend(P @ L, Q @ inverse.T, clicks, steps) @ inverse

    def _basis(self, Q: Tensor) -> tuple[Tensor, Tensor]:
        """Where Q'Q + penalty I is the identity, and the way back."""
        identity = torch.eye(Q.shape[1])
        L = torch.linalg.cholesky(torch.addmm(identity, Q.T, Q, beta=self._setting("penalty")))
        return L, torch.linalg.solve_triangular(L, identity, upper=False)

    def _descend(self, P: Tensor, Q: Tensor, clicks: Cells, steps: int) -> Tensor:
        """Move each row p towards (Q' C Q + penalty I) p = Q' C x, by conjugate gradients.

        In that basis, a user's own clicks stretch their system by the confidence at most. So a
        step or two is enough, from the last sweep's answer.
        """
        confidence = self._setting("confidence")
        extra = confidence - 1
        at_clicks = confidence - extra * sampled_product(clicks, P, Q)
        direction = residual = sparse_times_dense(clicks, at_clicks, Q).sub_(P)
        size = _dots(residual, residual)
        for left in reversed(range(steps)):
            at_clicks = sampled_product(clicks, direction, Q)
            own = torch.segment_reduce(at_clicks.square(), "sum", offsets=clicks.row_starts)
            length = size if direction is residual else _dots(direction, direction)
            step = (size / (length + extra * own[:, None])).nan_to_num_(0, 0, 0)  # 0 / 0 if solved
            P.addcmul_(step, direction)
            if not left or size.max() < SOLVED:
                break
            change = sparse_times_dense(clicks, extra * at_clicks, Q).add_(direction)
            residual = residual.addcmul(step, change, value=-1)
            size, last_size = _dots(residual, residual), size
            direction = residual.addcmul((size / last_size).nan_to_num_(0, 0, 0), direction)
        return P

    def _score(self, history: csr_array) -> Floats:
        Q = self._items_in_basis
        P = Q.new_zeros(history.shape[0], Q.shape[1])
        scores = self._descend(P, Q, from_scipy(history)[0], FOLDING_STEPS) @ Q.T
        return torch.nn.functional.hardshrink(scores, ROUNDING).numpy()

    @cached_property
    def _items_in_basis(self) -> Tensor:
        Q = torch.from_numpy(self.item_factors_)
        return Q @ self._basis(Q)[1].T

    def _vectors(self) -> Floats:
        return self.item_factors_

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        if self.penalty is not None:
            return {"confidence": [3.0], "rank": [64]}
        # The sparser the clicks, the more each must weigh, and the more tastes there are to tell.
        confidence = float(np.clip(round(0.07 / train.density), 3, 100))
        ranks = [128, 256] if sum(train.matrix.shape) < MANY_VECTORS else [64, 128]
        return {
            "penalty": steps_around(min(30 if confidence < 10 else 15, len(train) ** 0.5 / 4), 2),
            "confidence": steps_around(confidence, 2.5, reach=2),
            "rank": [16, 32, 64, 128, 256] if confidence < 10 else ranks,
        }

    def _floats_needed(self, train: Ratings) -> float:
        return 6 * (train.n_users + train.n_items) * (self.rank or 128)


def _dots(left: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.vecdot(left, right)[:, None]
