"""SLIM's solver: a non-negative elastic net, by coordinate descent on a working set.

Each step of coordinate descent waits for the one before, so NumPy cannot batch them and Numba
compiles them. scikit-learn's solver, called once per item, is about ten times slower here.
"""

import numpy as np
from numba import njit

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats

TOLERANCE = 1e-6  # stop when no weight can lower the loss by this share of its starting value
NEWCOMERS = 250  # the most items that join the working set in one round


def regress(G: Floats, item: int, l1: float, l2: float, candidates: int) -> tuple[Indices, Floats]:
    """Return the other items that predict this one, and their weights, given G = X'X.

    Most weights end at zero. So we solve for the promising ones alone, in a small table that fits
    the cache, and then look through all the items for any that should join, up to `candidates`.
    """
    b, curvature = np.zeros(len(G), G.dtype), np.maximum(G.diagonal(), 1) + l2
    enough = TOLERANCE * float(G[item, item])
    for room in range(candidates, 0, -NEWCOMERS):
        pull = G[item] - l1 - l2 * b  # with the next line, minus the gradient
        _subtract_rows(pull, b, G)
        pull[item] = 0
        gains = np.maximum(pull / curvature, -b) ** 2 * curvature
        chosen = b > 0
        if gains.max() <= enough:
            break
        newcomers = np.flatnonzero(~chosen & (gains > enough / 10))
        chosen[newcomers[np.argsort(-gains[newcomers])[: min(room, NEWCOMERS)]]] = True
        working = np.flatnonzero(chosen).astype(np.uint32)  # spares Numba a check for negatives
        hessian = np.empty((len(working), len(working)), G.dtype)
        _fill(hessian, G, working, l2)
        b[working] = _descend(hessian, pull[working], b[working], enough / 10)
    return np.flatnonzero(b), b[b > 0]


@njit(nogil=True)
def _descend(hessian: Floats, pull: Floats, b: Floats, enough: float) -> Floats:
    """Move each weight in turn to its best value, until no move gains more than `enough`."""
    moving = True
    while moving:
        moving = False
        for i in range(len(b)):
            step = max(pull[i] / hessian[i, i], -b[i])
            if step:
                b[i] += step
                for j in range(len(b)):
                    pull[j] -= step * hessian[i, j]
                moving |= step * step * hessian[i, i] > enough
    return b


@njit(nogil=True)
def _fill(hessian: Floats, G: Floats, working: Indices, l2: float) -> None:
    for i in range(len(working)):
        row = G[working[i]]
        for j in range(len(working)):
            hessian[i, j] = row[working[j]]
        hessian[i, i] += l2


@njit(nogil=True)
def _subtract_rows(pull: Floats, b: Floats, G: Floats) -> None:
    for i in range(len(b)):
        weight = b[i]
        if weight:
            for j in range(len(b)):
                pull[j] -= weight * G[i, j]
