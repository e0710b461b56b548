"""Item-based nearest neighbours on what the bias baseline leaves unexplained (Koren, 2008)."""

from typing import Annotated

import numpy as np
import torch
from joblib import Parallel, delayed

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.settings import AMOUNT, COUNT
from autorec_lite.sparse import gram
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
        residuals = self._residuals(stars).matrix
        observed = stars.with_values(np.ones(len(stars))).matrix
        spreads = np.sqrt(gram(residuals.power(2), observed))  # over each pair's shared users
        correlations = gram(residuals, residuals) / np.maximum(spreads * spreads.T, 1e-9)
        support = gram(observed, observed)
        self.similarities_ = (
            correlations.clip(0) * support / np.maximum(support + self.shrinkage, 1)
        )
        np.fill_diagonal(self.similarities_, 0)
        self.residuals_ = residuals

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
        if ROW_COPY_GAIN * len(items) > len(table):
            return table[rated].T[items]  # the table is symmetric
        return table.take(items[:, None] + rated.astype(np.int64) * len(table))

    def _floats_needed(self, train: Ratings) -> float:
        return 5 * train.n_items**2
