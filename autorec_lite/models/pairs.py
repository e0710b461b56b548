"""Pairs of items that share users, found one item at a time, so that the work follows the clicks.

NumPy cannot batch these loops, so Numba compiles them. Models import this module inside `_fit`,
so that only a fit waits for Numba.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed
from numba import njit
from scipy.sparse import csr_array

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats
from autorec_lite.training import progress_bar

compiled: Any = njit(nogil=True, cache=True, error_model="numpy")
SHARES = 32  # of the items, for the threads to take in turn


class BothWays(NamedTuple):
    """A matrix by user and by item. Unsigned indices spare Numba a check for negatives."""

    user_starts: Indices
    items: Indices
    item_starts: Indices
    users: Indices
    by_user: Floats
    by_item: Floats


def both_ways(matrix: csr_array) -> BothWays:
    flipped = matrix.tocsc()
    places = matrix.indptr, matrix.indices, flipped.indptr, flipped.indices
    values = (part.data.astype(np.float32) for part in (matrix, flipped))
    return BothWays(*(part.astype(np.uint32) for part in places), *values)


def in_shares(work: Callable, n_items: int, label: str = "", show: bool = False) -> list:
    """Return `work(items)` for each share of the items, done on all cores."""
    shares = np.array_split(np.arange(n_items, dtype=np.uint32), SHARES)
    threads = Parallel(torch.get_num_threads(), backend="threading", return_as="generator")
    results = []
    with progress_bar(label, len(shares), show) as bar:
        for result in threads(map(delayed(work), shares)):
            results.append(result)
            bar.update()
    return results


def as_rows(shares: list[tuple]) -> csr_array:
    """Join each share's (row lengths, columns, values) into an item-by-item matrix."""
    lengths, columns, values = map(np.concatenate, zip(*shares, strict=True))
    starts = np.append(0, lengths).cumsum()
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values, columns.view(np.int32), starts), shape=(len(lengths),) * 2)


@compiled
def count_shared(X: Any, item: int, counts: Floats, found: Indices) -> Indices:
    """Add a row of X'X to `counts`, which must be zeros, and return where it is not zero."""
    n = 0
    for user in X.users[X.item_starts[item] : X.item_starts[item + 1]]:
        for other in X.items[X.user_starts[user] : X.user_starts[user + 1]]:
            found[n] = other
            n += counts[other] == 0  # with no branch, which the processor would often guess wrong
            counts[other] += 1
    return found[:n]


@compiled
def largest(values: Floats, labels: Indices, n: int) -> Indices:
    """Return the places of the n largest values, unsorted. A tie goes to the lower label."""
    keys, bits = np.empty(len(values), np.int64), values.view(np.int32)
    for at in range(len(values)):  # a positive float's bits sort as it does, so a key holds both
        keys[at] = np.int64(bits[at] + 1) * 2**32 - np.int64(labels[at])
    # Bisect for the cutoff: `np.partition` would take Numba ten seconds to compile.
    low, high, reached = 0, 2**63 - 1, len(keys)
    while reached > n:
        cutoff, above = low + (high - low) // 2, 0
        for at in range(len(keys)):
            above += keys[at] >= cutoff
        low, high, reached = (cutoff, high, above) if above >= n else (low, cutoff, reached)
    return np.flatnonzero(keys >= low)


@compiled
def nearest(X: Any, items: Indices, lengths: Floats, n: int, shrinkage: float) -> tuple:
    """Each of these items' n largest cosines with another item."""
    counts, found = np.zeros_like(lengths), np.empty(len(lengths) + 1, np.uint32)
    sizes, end = np.zeros(len(items), np.int32), 0
    columns, values = np.empty(len(items) * n, np.uint32), np.empty(len(items) * n, np.float32)
    for at, item in enumerate(items):
        others = count_shared(X, item, counts, found)
        counts[item], cosines = 0, np.empty(len(others), np.float32)
        for place, other in enumerate(others):
            cosines[place] = counts[other] / (lengths[item] * lengths[other] + shrinkage)
            counts[other] = 0
        for place in largest(cosines, others, n):
            if cosines[place] > 0:
                columns[end], values[end] = others[place], cosines[place]
                sizes[at], end = sizes[at] + 1, end + 1
    return sizes, columns[:end].copy(), values[:end].copy()


@compiled
def correlations(X: Any, items: Indices, reach: Indices, shrinkage: float) -> tuple:
    """Each of these items' positive correlations over the users that it shares with a later one."""
    sums, found = np.zeros((len(reach), 4), np.float32), np.empty(len(reach) + 1, np.uint32)
    sizes, end, room = np.zeros(len(items), np.int32), 0, reach[items].sum()
    columns, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    for at, item in enumerate(items):
        n = 0
        for cell in range(X.item_starts[item], X.item_starts[item + 1]):
            user, a = X.users[cell], X.by_item[cell]
            start, stop = X.user_starts[user], X.user_starts[user + 1]
            start += np.uint32(np.searchsorted(X.items[start:stop], item, "right"))
            for place in range(start, stop):
                other, b = X.items[place], X.by_user[place]
                found[n] = other
                n += sums[other, 0] == 0
                for which, term in enumerate((np.float32(1), a * b, a * a, b * b)):
                    sums[other, which] += term
        for other in found[:n]:
            shared, ab, aa, bb = sums[other]
            if ab > 0:
                weight = shared / (shared + shrinkage)
                columns[end], values[end] = other, weight * ab / max(np.sqrt(aa * bb), 1e-9)
                sizes[at], end = sizes[at] + 1, end + 1
            sums[other] = 0
    return sizes, columns[:end].copy(), values[:end].copy()
