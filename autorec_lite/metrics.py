"""Pure functions that score predictions and rankings."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autorec_lite.data.ratings import Floats


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error over all ratings at once, never a mean of per-user figures."""
    return float(np.sqrt(np.mean(_errors(actual, predicted) ** 2)))


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error."""
    return float(np.mean(np.abs(_errors(actual, predicted))))


def recall_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """Each user's hits in the top k, over the most there could be: min(k, targets).

    `hits` is (users, ranks), true where the item at that rank is a target.
    """
    top, best_possible = _top(k, hits, n_targets)
    return top.sum(axis=1) / best_possible


def uncapped_recall_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """The share of each user's targets that are in the top k."""
    return _top(k, hits, n_targets)[0].sum(axis=1) / np.asarray(n_targets)


def ndcg_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """Each user's hits in the top k, weighted by 1 / log2(rank + 1), over a perfect list's."""
    top, best_possible = _top(k, hits, n_targets)
    discounts = 1 / np.log2(np.arange(max(top.shape[1], best_possible.max())) + 2)
    return (top * discounts[: top.shape[1]]).sum(axis=1) / discounts.cumsum()[best_possible - 1]


def precision_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """The share of each user's top k that are targets."""
    return _top(k, hits, n_targets)[0].sum(axis=1) / k


def hit_rate_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """One for each user with a target in the top k."""
    return _top(k, hits, n_targets)[0].any(axis=1).astype(float)


def map_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """Each user's precision at each hit in the top k, summed, over min(k, targets)."""
    top, best_possible = _top(k, hits, n_targets)
    return (top * top.cumsum(axis=1) / np.arange(1, top.shape[1] + 1)).sum(axis=1) / best_possible


def mrr_at(k: int, hits: ArrayLike, n_targets: ArrayLike) -> Floats:
    """One over the rank of each user's first hit, or zero if the top k has none."""
    top = _top(k, hits, n_targets)[0]
    return top.any(axis=1) / (top.argmax(axis=1) + 1)


def coverage_at(k: int, lists: ArrayLike, shares: ArrayLike) -> float:
    """The share of the catalogue that is in anyone's top k.

    `lists` is (users, ranks) of item indices, padded with -1. `shares` has, for each item, the
    share of the training users who had it.
    """
    return len(np.setdiff1d(np.asarray(lists)[:, :k], [-1])) / np.size(shares)


def novelty_at(k: int, lists: ArrayLike, shares: ArrayLike) -> Floats:
    """The mean of -log2(share) over each user's top k: the bits of surprise in an item."""
    top = np.asarray(lists)[:, :k]
    bits = np.where(top >= 0, -np.log2(shares)[top], 0)
    return bits.sum(axis=1) / np.maximum((top >= 0).sum(axis=1), 1)


def _errors(actual: ArrayLike, predicted: ArrayLike) -> Floats:
    actual, predicted = np.asarray(actual, dtype=float), np.asarray(predicted, dtype=float)
    if actual.shape != predicted.shape or not actual.size:
        raise ValueError(f"Cannot score {predicted.shape} predictions against {actual.shape}.")
    return predicted - actual


def _top(k: int, hits: ArrayLike, n_targets: ArrayLike) -> tuple[NDArray, NDArray]:
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    if np.min(n_targets) < 1:
        raise ValueError("Every user needs at least one target.")
    return np.asarray(hits)[:, :k], np.minimum(n_targets, k)
