"""Linear models that score a history x as x B, for an item-by-item matrix B with no diagonal."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy.sparse import csc_array, csr_array, eye_array

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.settings import AMOUNT, COUNT, POSITIVE
from autorec_lite.models.top_n import top_unseen
from autorec_lite.sparse import gram
from autorec_lite.training import Validation, progress_bar


class EASE(RankingModel, saves={"weights": "weights_"}):
    """Ridge regression of each item on all the others, in closed form (Steck, 2019)."""

    penalty: Annotated[float, POSITIVE, "lambda, on the sum of the squared weights."] = 500.0

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        G = torch.from_numpy(gram(clicks.matrix, clicks.matrix))
        G.diagonal().add_(self.penalty)
        P = torch.cholesky_inverse(torch.linalg.cholesky(G))
        del G
        self.weights_ = P.div_(-P.diagonal().clone()).fill_diagonal_(0).contiguous().numpy()

    def _score(self, history: csr_array) -> Floats:
        return history @ self.weights_

    def _floats_needed(self, train: Ratings) -> float:
        return 3 * train.n_items**2


class ItemKNN(RankingModel, saves={"weights": "weights_"}):
    """An item's score is the sum of its cosines with those of its neighbours that were clicked."""

    neighbours: Annotated[int, COUNT, "how many similar items each item keeps."] = 100
    shrinkage: Annotated[
        float, AMOUNT, "added to the cosine's denominator, so that rare matches count for less."
    ] = 10.0

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        G = gram(clicks.matrix, clicks.matrix)
        self.weights_ = _as_columns(*_nearest(G, self.neighbours, self.shrinkage))

    def _score(self, history: csr_array) -> Floats:
        return (history @ self.weights_).toarray()

    def _floats_needed(self, train: Ratings) -> float:
        return 1.2 * train.n_items**2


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
        # Imported here, so that only a fit of SLIM waits for Numba.
        from autorec_lite.models.ranking.elastic_net import regress

        G = gram(clicks.matrix, clicks.matrix)
        settings = float(self.l1), float(self.l2), self.candidates
        threads = Parallel(torch.get_num_threads(), backend="threading", return_as="generator")
        columns = []
        with progress_bar("SLIM", len(G), self.progress) as bar:
            for column in threads(delayed(regress)(G, item, *settings) for item in range(len(G))):
                columns.append(column)
                bar.update()
        self.weights_ = _as_columns(*zip(*columns, strict=True))

    def _score(self, history: csr_array) -> Floats:
        return (history @ self.weights_).toarray()

    def _floats_needed(self, train: Ratings) -> float:
        return 1.5 * train.n_items**2


def _nearest(G: Floats, n: int, shrinkage: float) -> tuple[Indices, Floats]:
    """Return each item's n most similar other items, and their cosines."""
    lengths = np.sqrt(G.diagonal())

    def cosines(rows: slice) -> Floats:
        return G[rows] / np.maximum(np.outer(lengths[rows], lengths) + shrinkage, 1e-9)

    nearest, similarities = top_unseen(cosines, eye_array(len(G), format="csr"), n)
    return nearest.clip(0), similarities.clip(0)  # padding becomes a weight of zero


def _as_columns(
    sources: Sequence[Indices] | Indices, weights: Sequence[Floats] | Floats
) -> csr_array:
    """Return B, where B[sources[j], j] = weights[j]. The columns may differ in length."""
    starts = np.cumsum([0, *map(len, sources)], dtype=np.int32)
    cells = np.concatenate(weights, dtype=np.float32), np.concatenate(sources, dtype=np.int32)
    B = csc_array((*cells, starts), shape=(len(starts) - 1,) * 2).tocsr()
    B.eliminate_zeros()
    return B
