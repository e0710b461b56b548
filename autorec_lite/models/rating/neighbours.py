"""Item-based nearest neighbours on what the bias baseline leaves unexplained (Koren, 2008)."""

from typing import Annotated

import numpy as np
import torch
from joblib import Parallel, delayed

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.memory import FULL_ENOUGH, reach_of
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.settings import AMOUNT, COUNT
from autorec_lite.training import Validation

ROW_COPY_GAIN = 12  # copying whole rows is this much faster, per number, than picking numbers out
PAIRS_PER_THREAD = 500_000  # with fewer, the threads mostly wait for Python's lock


class RatingKNN(RatingModel, saves={"similarities": "similarities_", "residuals": "residuals_"}):
    """The baseline, plus a weighted mean of the user's residuals on the most similar items."""

    neighbours: Annotated[int, COUNT, "how many of the user's items take part."] = 25
    shrinkage: Annotated[float, AMOUNT, "a correlation over this many users is halved."] = 400.0
    damping: Annotated[
        float, AMOUNT, "added to the sum of the weights, so that weak neighbours change little."
    ] = 0.2

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        from autorec_lite.models.pairs import as_rows, both_ways, correlations, in_shares

        self.residuals_ = self._residuals(stars).matrix
        X, reach = both_ways(self.residuals_.sorted_indices()), reach_of(stars)
        shrinkage = np.float32(self.shrinkage)
        half = as_rows(
            in_shares(lambda items: correlations(X, items, reach, shrinkage), len(reach))
        )
        half = half.toarray() if 2 * half.nnz > FULL_ENOUGH * len(reach) ** 2 else half
        self.similarities_ = half + half.T

    def _predict(self, users: Indices, items: Indices) -> Floats:
        n_threads = min(torch.get_num_threads(), len(users) // PAIRS_PER_THREAD + 1)
        shares = zip(*(np.array_split(side, n_threads) for side in (users, items)), strict=True)
        threads = Parallel(n_threads, backend="threading")
        return np.concatenate(threads(delayed(self._user_by_user)(*share) for share in shares))

    def _user_by_user(self, users: Indices, items: Indices) -> Floats:
        stars = self._baseline(users, items)
        order = np.argsort(users, kind="stable")
        for pairs in np.split(order, np.flatnonzero(np.diff(users[order])) + 1):
            stars[pairs] += self._adjustment(users[pairs[0]], items[pairs])
        return stars

    def _adjustment(self, user: int, items: Indices) -> Floats:
        rated = slice(*self.residuals_.indptr[user : user + 2])
        weights = self._between(items, self.residuals_.indices[rated])
        if weights.shape[1] > self.neighbours:  # most are zero, and ties slow `np.partition` down
            weakest = np.sort(weights, axis=1)[:, [-self.neighbours]]
            weights *= weights >= weakest
        total = np.maximum(weights.sum(axis=1) + self.damping, 1e-9)
        residuals = self.residuals_.data[rated].astype(weights.dtype)
        return np.vecdot(weights, residuals) / total  # `@` would start threads of its own

    def _between(self, items: Indices, rated: Indices) -> Floats:
        """Return these similarities, (items, rated), several times faster than `np.ix_` would."""
        table = self.similarities_
        if not isinstance(table, np.ndarray):
            fewer, more = sorted((items, rated), key=len)
            block = table[fewer][:, more].toarray()
            return block if fewer is items else block.T
        if ROW_COPY_GAIN * len(items) > len(table):
            return table[rated].T[items]  # the table is symmetric
        return table.take(items[:, None] + rated.astype(np.int64) * len(table))

    def _floats_needed(self, train: Ratings) -> float:
        return 4 * reach_of(train).sum()
