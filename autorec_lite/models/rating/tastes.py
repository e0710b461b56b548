"""A newcomer's stars from any rating model, with no refit.

The model's predictions for its own users show how tastes vary. Their main directions give each
item a vector, and a newcomer's place along them is one ridge regression.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from autorec_lite.data.ratings import Floats

RANK = 32


class Tastes(NamedTuple):
    usual: Floats  # (items,), the mean prediction
    vectors: (
        Floats  # (items, 1 + RANK), scaled so that users' places are N(0, I). Generosity first.
    )
    noise: float  # the variance of a rating around its prediction

    def stars(self, history: csr_array) -> Floats:
        """(histories, items), from the stars in each row."""
        places = np.zeros((history.shape[0], self.vectors.shape[1]), np.float32)
        for place, start, stop in zip(places, history.indptr, history.indptr[1:], strict=False):
            items, given = history.indices[start:stop], history.data[start:stop]
            Q = self.vectors[items]
            system = Q.T @ Q + self.noise * np.eye(len(place))
            place[:] = np.linalg.solve(system, Q.T @ (given - self.usual[items]))
        return self.usual + places @ self.vectors.T


def tastes_in(predicted: Floats, noise: float) -> Tastes:
    """`predicted` has some users' stars for every item."""
    usual = predicted.mean(axis=0)
    generosity = (predicted - usual).mean(axis=1, keepdims=True)
    rest = torch.as_tensor(predicted - usual - generosity, dtype=torch.float32)
    sizes, directions = torch.linalg.eigh(rest @ rest.T)
    directions = directions * (sizes > 1e-6 * len(rest))  # or rounding would pass for a taste
    vectors = (rest.T @ directions.flip(1)[:, :RANK]).numpy() / len(rest) ** 0.5
    both = np.column_stack([np.full(len(usual), generosity.std()), vectors])
    return Tastes(usual, both.astype(np.float32), noise)
