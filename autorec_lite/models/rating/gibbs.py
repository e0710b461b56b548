"""Bayesian matrix factorisation by Gibbs sampling (Salakhutdinov and Mnih, 2008).

Here the prior's mean is not the same for everyone: it is a regression on which items a user rated,
or on which users rated an item. Users and items are treated alike, so one class serves both.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.distributions import Gamma
from torch.linalg import cholesky, solve_triangular

from autorec_lite.sparse import from_scipy, sampled_product, sparse_times_dense

VAGUE = 0.01  # the shape and rate of a Gamma prior that says next to nothing
POPULARITY_DISCOUNT = 0.3  # that someone rated a hit says less of them than a rare film does


class Side:
    """Every user's vector, or every item's. Entry 0 of a vector is its bias."""

    def __init__(self, centred: csr_array, rank: int, n_patterns: int, seed: int) -> None:
        self.cells, self.ratings = from_scipy(centred)
        self.features = who_rated_what(centred, n_patterns, seed)
        self.shrinkage = torch.ones(self.features.shape[1], 1)
        self.vectors = 0.1 * torch.randn(centred.shape[0], rank + 1)
        self.expected = self.vectors

    def draw_vectors(self, other: "Side", noise_precision: Tensor) -> None:
        """Given the other side, each vector is the answer to one Bayesian ridge regression."""
        prior_mean, prior_precision = self.draw_prior()
        X, y = self.regression_on(other)
        precision = self.outer_sums(X).mul_(noise_precision).add_(prior_precision)
        pull = noise_precision * sparse_times_dense(self.cells, y, X) + prior_mean @ prior_precision
        self.expected, self.vectors = gaussian(precision, pull)

    def draw_prior(self) -> tuple[Tensor, Tensor]:
        """Regress the vectors on the features, and see how far they scatter around that."""
        n, d = self.vectors.shape
        seen = self.features.T @ self.vectors  # the features are orthonormal, so this is the fit
        kept = 1 / (1 + self.shrinkage)
        scatter = torch.eye(d) + self.vectors.T @ self.vectors - seen.T @ (kept * seen)
        draws = with_precision(scatter, n + d)
        precision = draws.T @ draws  # a Wishart draw
        slopes = kept * seen + kept.sqrt() * with_precision(precision, len(seen))
        sizes = (slopes @ precision * slopes).sum(dim=1, keepdim=True)
        self.shrinkage = Gamma(VAGUE + d / 2, VAGUE + sizes / 2).sample()
        return self.features @ slopes, precision

    def draw_noise_precision(self, other: "Side") -> Tensor:
        """1 / the variance of what the vectors leave unexplained."""
        X, y = self.regression_on(other)
        errors = y - sampled_product(self.cells, self.vectors, X)
        return Gamma(1 + len(errors) / 2, 1 + errors.square().sum() / 2).sample()

    def regression_on(self, other: "Side") -> tuple[Tensor, Tensor]:
        """The other side's vectors with a 1 for their bias, and the ratings less that bias."""
        X = other.vectors.index_fill(1, torch.tensor(0), 1)
        return X, self.ratings - other.vectors[:, 0].index_select(0, self.cells.columns)

    def outer_sums(self, X: Tensor) -> Tensor:
        """Each row's sum of x x' over its ratings: (rows, d, d). Only one triangle is summed."""
        d = X.shape[1]
        i, j = torch.triu_indices(d, d)
        sums = sparse_times_dense(self.cells, torch.ones_like(self.ratings), X[:, i] * X[:, j])
        place = torch.empty(d, d, dtype=torch.long)
        place[i, j] = place[j, i] = torch.arange(len(i))
        return sums.index_select(1, place.flatten()).view(-1, d, d)


def who_rated_what(ratings: csr_array, n_patterns: int, seed: int) -> Tensor:
    """Orthonormal features: a constant, the log count, and the main patterns of observed cells."""
    observed = csr_array((np.ones(ratings.nnz), ratings.indices, ratings.indptr), ratings.shape)
    counts, popularity = observed.sum(axis=1).clip(1), observed.sum(axis=0).clip(1)
    features = [np.ones(len(counts))]
    if n_patterns := min(n_patterns, min(ratings.shape) // 2):
        scaled = observed * counts[:, None] ** -0.5 * popularity**-POPULARITY_DISCOUNT
        svd = randomized_svd(csr_array(scaled, dtype="f4"), n_patterns, n_iter=3, random_state=seed)
        features += [np.log(counts), svd[0]]
    return torch.linalg.qr(torch.tensor(np.column_stack(features), dtype=torch.float32)).Q


def gaussian(precision: Tensor, pull: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of N(precision⁻¹ pull, precision⁻¹) and a draw from it, for each row of `pull`."""
    L = cholesky(precision)
    half = solve_triangular(L, pull[..., None], upper=False)
    both = solve_triangular(L.mT, torch.cat([half, half + torch.randn_like(half)], 2), upper=True)
    return both[..., 0], both[..., 1].contiguous()


def with_precision(precision: Tensor, n: int) -> Tensor:
    """n draws from N(0, precision⁻¹): (n, d)."""
    return solve_triangular(cholesky(precision).T, torch.randn(len(precision), n), upper=True).T
