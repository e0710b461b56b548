"""Bayesian matrix factorisation as an estimator."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.gibbs import Side
from autorec_lite.models.settings import COUNT, WHOLE
from autorec_lite.sparse import from_pairs, sampled_product
from autorec_lite.training import Validation, progress_bar, seeded

BURN_IN = 0.1  # the share of the sweeps that is thrown away
# The vectors slowly rotate, which changes no prediction but would blur one long average.
STRETCHES = 6


class BayesianMF(RatingModel, saves={"offsets": "offsets_", "factors": "factors_"}):
    """Averages many factorisations that fit the ratings. It learns its own penalties."""

    rank: Annotated[int, COUNT, "the length of each user's and item's vector."] = 32
    patterns: Annotated[int, WHOLE, "how many patterns of who rated what may move the prior."] = 256
    sweeps: Annotated[int, COUNT, "how often every vector is drawn."] = 200

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        d, n_vectors = self.rank + 1, stars.n_users + stars.n_items
        burn_in = int(BURN_IN * self.sweeps)
        n_stretches = min(STRETCHES, self.sweeps - burn_in)
        sums, counts = torch.zeros(n_vectors, n_stretches, d), torch.zeros(n_stretches, 1)
        with seeded(self.seed):
            for kept, vectors in enumerate(self._sweep(stars), start=-burn_in):
                if kept >= 0:
                    stretch = kept * n_stretches // (self.sweeps - burn_in)
                    sums[:, stretch] += vectors
                    counts[stretch] += 1
        means = (sums / counts).numpy()
        self.offsets_ = means[..., 0].mean(axis=1)  # the users, then the items
        self.factors_ = means[..., 1:].reshape(n_vectors, -1) / np.float32(n_stretches**0.5)

    def _sweep(self, stars: Ratings) -> Iterator[Tensor]:
        centred = stars.with_values(stars.values - self.mean_).matrix
        users = Side(centred, self.rank, self.patterns, self.seed)
        items = Side(centred.T.tocsr(), self.rank, self.patterns, self.seed)
        with progress_bar("BayesianMF", self.sweeps, self.progress) as bar:
            for _ in range(self.sweeps):
                noise_precision = users.draw_noise_precision(items)
                users.draw_vectors(items, noise_precision)
                items.draw_vectors(users, noise_precision)
                yield torch.cat([users.expected, items.expected])
                bar.update()

    def _predict(self, users: Indices, items: Indices) -> Floats:
        n_users = self.train_.n_users
        P, Q = torch.from_numpy(self.factors_).tensor_split([n_users])
        cells, places = from_pairs(users, items, self.train_.matrix.shape, P.device)
        tastes = sampled_product(cells, P, Q).numpy()[places].astype(np.float64)
        return self.mean_ + tastes + self.offsets_[users] + self.offsets_[n_users + items]

    def _predict_rows(self, users: Indices) -> Floats:
        n_users = self.train_.n_users
        P, Q = torch.from_numpy(self.factors_).tensor_split([n_users])
        offsets = np.add.outer(self.mean_ + self.offsets_[users], self.offsets_[n_users:])
        return (P[users] @ Q.T).numpy() + offsets

    def _floats_needed(self, train: Ratings) -> float:
        return (train.n_users + train.n_items) * (4 * (self.rank + 1) ** 2 + 6 * self.patterns)
