"""SLIM's solver: a non-negative elastic net, by coordinate descent on a working set.

Each step of coordinate descent waits for the one before, so NumPy cannot batch them and Numba
compiles them. scikit-learn's solver, called once per item, is about ten times slower here.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.memory import FULL_ENOUGH
from autorec_lite.models.pairs import (
    BothWays,
    both_ways,
    compiled,
    count_shared,
    in_shares,
    largest,
)

TOLERANCE = 1e-6  # stop when no weight can lower the loss by this share of its starting value
# A sweep may go through the candidates' users and not their pairs, which are this much cheaper.
PAIRS_PER_CLICK = 8
NEWCOMERS = 250  # the most items that join the working set in one round


class Gram(NamedTuple):
    """G = X'X. A row that is full enough lies in `whole`, and any other lists its cells, sorted."""

    starts: Indices
    columns: Indices
    values: Floats
    slots: Indices  # each row's place in `whole`, or -1
    whole: Floats
    diagonal: Floats
    order: Indices  # each row's item. The solver is quickest with the most clicked first.
    X: BothWays


def gram_of(clicks: Ratings) -> Gram:
    order = np.argsort(-clicks.item_counts, kind="stable").astype(np.uint32)
    X, n = both_ways(clicks.matrix[:, order]), clicks.n_items
    lengths = np.concatenate(in_shares(lambda items: _row_lengths(X, items), n))
    is_whole = lengths > FULL_ENOUGH * n
    starts = np.append(0, lengths * ~is_whole).cumsum()
    cells = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    rows = np.where(is_whole, is_whole.cumsum() - 1, -1), np.zeros((is_whole.sum(), n), np.float32)
    G = Gram(starts, *cells, *rows, clicks.item_counts[order].astype(np.float32), order, X)
    in_shares(lambda items: _write_rows(X, items, G), n)
    return G


@compiled
def regress(G: Any, items: Indices, l1: float, l2: float, candidates: int, pace: tuple) -> tuple:
    """For each of these items, the others that predict it and their weights.

    Only an item that shares over l1 users with it can get a weight, and most of those end at zero.
    So we solve for the promising ones alone, in a small table that fits the cache, and then look
    through the rest for any that should join, up to `candidates`.
    """
    pulls, places = np.zeros_like(G.diagonal), np.zeros(len(G.diagonal), np.uint32)
    fitted, (newcomers, pairs_per_click) = np.zeros(len(G.X.user_starts), np.float32), pace
    sizes, end, room = np.zeros(len(items), np.int32), 0, len(items) * min(candidates, len(pulls))
    columns, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    for at, item in enumerate(items):
        others, shared = _related(G, item, l1)
        b, curvature = np.zeros_like(shared), G.diagonal[others] + l2
        enough = TOLERANCE * G.diagonal[item]
        by_users = pairs_per_click * G.diagonal[others].sum() < min(len(others), candidates) ** 2
        for left in range(candidates, 0, -newcomers):
            pull = shared - l1 - l2 * b  # less G b, this is minus the gradient
            if not by_users:
                pull = _less_rows(pull, others, b, G, pulls)
            elif left < candidates:
                for i, other in enumerate(others):
                    pull[i] -= _sum_over_users(G.X, other, fitted)
            gains, chosen = np.maximum(pull / curvature, -b) ** 2 * curvature, b > 0
            if not (gains > enough).any():
                break
            waiting = np.flatnonzero(~chosen & (gains > enough / 10))
            ranked = gains[waiting], G.order[others[waiting]]
            chosen[waiting[largest(*ranked, min(left, newcomers))]] = True
            working = np.flatnonzero(chosen)
            turns = np.argsort(G.order[others[working]])
            if by_users:
                _descend_by_users(
                    G, others, working[turns], shared - l1, l2, b, fitted, enough / 10
                )
            else:
                hessian = _hessian(G, others[working], l2, places)
                b[working] = _descend(hessian, turns, pull[working], b[working], enough / 10)
            if len(working) == len(others):
                break
        if by_users:
            fitted[:] = 0
        for place in np.flatnonzero(b):
            columns[end], values[end] = others[place], b[place]
            sizes[at], end = sizes[at] + 1, end + 1
    return sizes, columns[:end].copy(), values[:end].copy()


@compiled
def _descend(hessian: Floats, turns: Indices, pull: Floats, b: Floats, enough: float) -> Floats:
    """Move each weight in turn to its best value, until no move gains more than `enough`."""
    moving = True
    while moving:
        moving = False
        for i in turns:
            row = hessian[i, 1:]
            step = max(pull[i] / row[i], -b[i])
            if step:
                b[i] += step
                for j in range(len(b)):
                    pull[j] -= step * row[j]
                moving |= step * step * row[i] > enough
    return b


@compiled
def _descend_by_users(
    G: Any,
    items: Indices,
    turns: Indices,
    wanted: Floats,
    l2: float,
    b: Floats,
    fitted: Floats,
    enough: float,
) -> None:
    """The same steps with no table of pairs. `fitted` is kept equal to X b."""
    moving, X = True, G.X
    while moving:
        moving = False
        for i in turns:
            item, curvature = items[i], G.diagonal[items[i]] + l2
            pull = wanted[i] - l2 * b[i] - _sum_over_users(X, item, fitted)
            step = max(pull / curvature, -b[i])
            if step:
                b[i] += step
                for cell in range(
                    np.uint64(X.item_starts[item]), np.uint64(X.item_starts[item + 1])
                ):
                    fitted[X.users[cell]] += step
                moving |= step * step * curvature > enough


@njit(inline="always")
def _sum_over_users(X: Any, item: int, values: Floats) -> np.float32:
    total = np.float32(0)
    for cell in range(np.uint64(X.item_starts[item]), np.uint64(X.item_starts[item + 1])):
        total += values[X.users[cell]]
    return total


@compiled
def _related(G: Any, item: int, l1: float) -> tuple:
    if G.slots[item] >= 0:
        columns, values = np.arange(len(G.slots)).astype(np.uint32), G.whole[G.slots[item]]
    else:
        cells = slice(G.starts[item], G.starts[item + 1])
        columns, values = G.columns[cells], G.values[cells]
    kept = np.flatnonzero((values > l1) & (columns != item))
    return columns[kept], values[kept]


@compiled
def _hessian(G: Any, working: Indices, l2: float, places: Indices) -> Floats:
    """G + l2 I among these items, after a first column that takes the cells of all the others."""
    # Each row gives the cells before its diagonal, which for a popular item are few.
    hessian = np.zeros((len(working), len(working) + 1), np.float32)
    places[working] = np.arange(1, len(working) + 1)
    for i, item in enumerate(working):
        row = hessian[i]
        if G.slots[item] >= 0:
            whole = G.whole[G.slots[item]]
            for j in range(i):
                row[j + 1] = whole[working[j]]
        for cell in range(np.uint64(G.starts[item]), np.uint64(G.starts[item + 1])):
            if G.columns[cell] == item:
                break
            row[places[G.columns[cell]]] = G.values[cell]
        for j in range(i):
            hessian[j, i + 1] = row[j + 1]
        row[i + 1] = G.diagonal[item] + l2
    places[working] = 0
    return hessian


@compiled
def _less_rows(pull: Floats, others: Indices, b: Floats, G: Any, pulls: Floats) -> Floats:
    """pull - G b among `others`. `pulls` has room for every item, and may hold anything."""
    pulls[others] = pull
    for i in np.flatnonzero(b):
        item, weight = others[i], b[i]
        if G.slots[item] >= 0:
            whole = G.whole[G.slots[item]]
            if len(others) < FULL_ENOUGH * len(whole):
                for j in others:
                    pulls[j] -= weight * whole[j]
            else:
                for j in range(len(whole)):
                    pulls[j] -= weight * whole[j]
        for cell in range(np.uint64(G.starts[item]), np.uint64(G.starts[item + 1])):
            pulls[G.columns[cell]] -= weight * G.values[cell]
    return pulls[others]


@compiled
def _row_lengths(X: Any, items: Indices) -> Indices:
    counts = np.zeros(len(X.item_starts), np.float32)
    found, lengths = np.empty(len(counts), np.uint32), np.empty(len(items), np.int64)
    for at, item in enumerate(items):
        others = count_shared(X, item, counts, found)
        counts[others], lengths[at] = 0, len(others)
    return lengths


@compiled
def _write_rows(X: Any, items: Indices, G: Any) -> None:
    counts, found = np.zeros_like(G.diagonal), np.empty(len(G.slots) + 1, np.uint32)
    for item in items:
        if G.slots[item] >= 0:
            count_shared(X, item, G.whole[G.slots[item]], found)
        else:
            others = np.sort(count_shared(X, item, counts, found))
            cells = slice(G.starts[item], G.starts[item + 1])
            G.columns[cells], G.values[cells] = others, counts[others]
            counts[others] = 0
