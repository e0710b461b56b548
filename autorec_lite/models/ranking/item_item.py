"""Linear models that score a history x as x B, for an item-by-item matrix B with no diagonal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy.sparse import csc_array, csr_array, eye_array

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.checks import require_amount, require_count, require_memory
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.top_n import top_unseen
from autorec_lite.sparse import gram
from autorec_lite.training import Validation, progress_bar


class _ItemItem(RankingModel):
    weights_: Floats | csr_array

    def _score(self, history: csr_array) -> Floats:
        scores = history @ self.weights_
        return scores if isinstance(scores, np.ndarray) else scores.toarray()

    def _shared_users(self, clicks: Ratings, copies: float) -> Floats:
        """G = X'X: how many users clicked both of two items."""
        require_memory(copies * clicks.n_items**2, f"{type(self).__name__}'s table of item pairs")
        return gram(clicks.matrix, clicks.matrix)


@dataclass(kw_only=True, eq=False, repr=False)
class EASE(_ItemItem):
    """Ridge regression of each item on all the others, in closed form (Steck, 2019)."""

    penalty: float = 500.0

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        G = torch.from_numpy(self._shared_users(clicks, copies=3))
        G.diagonal().add_(self.penalty)
        P = torch.cholesky_inverse(torch.linalg.cholesky(G))
        del G
        self.weights_ = P.div_(-P.diagonal().clone()).fill_diagonal_(0).contiguous().numpy()

    def _check_settings(self) -> None:
        super()._check_settings()
        require_amount(penalty=self.penalty)
        if not self.penalty:
            raise ValueError("EASE needs a penalty above 0.")


@dataclass(kw_only=True, eq=False, repr=False)
class ItemKNN(_ItemItem):
    """Each item's score is the sum of its cosines with those of its neighbours that were clicked.

    Args:
        shrinkage: added to the cosine's denominator, so that rare items' matches count for less.
    """

    neighbours: int = 100
    shrinkage: float = 10.0

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        G = self._shared_users(clicks, copies=1.2)
        self.weights_ = _as_columns(*_nearest(G, self.neighbours, self.shrinkage))

    def _check_settings(self) -> None:
        super()._check_settings()
        require_count(neighbours=self.neighbours)
        require_amount(shrinkage=self.shrinkage)


@dataclass(kw_only=True, eq=False, repr=False)
class SLIM(_ItemItem):
    """A non-negative elastic net for each item (Ning and Karypis, 2011).

    Minimises `||x_j - X b||² / 2 + l1 ||b||_1 + l2 ||b||² / 2`.

    Args:
        candidates: for each item, at most this many others are tried, the most promising first.
            That bounds the time on a large catalogue.
    """

    l1: float = 0.5
    l2: float = 250.0
    candidates: int = 750

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        # Imported here, so that only a fit of SLIM waits for Numba.
        from autorec_lite.models.ranking.elastic_net import regress

        G = self._shared_users(clicks, copies=1.5)
        settings = float(self.l1), float(self.l2), self.candidates
        threads = Parallel(torch.get_num_threads(), backend="threading", return_as="generator")
        columns = []
        with progress_bar("SLIM", len(G), self.progress) as bar:
            for column in threads(delayed(regress)(G, item, *settings) for item in range(len(G))):
                columns.append(column)
                bar.update()
        self.weights_ = _as_columns(*zip(*columns, strict=True))

    def _check_settings(self) -> None:
        super()._check_settings()
        require_count(candidates=self.candidates)
        require_amount(l1=self.l1, l2=self.l2)
        if not self.l1:
            raise ValueError("SLIM needs l1 above 0. With no sparsity, use EASE.")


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
