"""From scores to lists: the best unseen items, with stable ties and bounded memory."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from autorec_lite.data.ids import UNKNOWN, Indices
from autorec_lite.data.ratings import Floats
from autorec_lite.models.settings import COUNT

SCORES_PER_BATCH = 2_000_000


def top_unseen(
    score: Callable[[slice], Floats],
    seen: csr_array,
    n: int,
    popularity: Indices | None = None,
    allowed: Indices | None = None,
) -> tuple[Indices, Floats]:
    """Return each row's n best `allowed` columns outside `seen`, and their scores, best first.

    `score(rows)` is asked for one batch of rows at a time. A tie goes to the more popular column,
    and then to the lower. A list that runs out of unseen columns is padded with `UNKNOWN`.
    """
    COUNT.require("n", n)
    (n_rows, width), kept = seen.shape, slice(None) if allowed is None else allowed
    popularity = (np.zeros(width, dtype=int) if popularity is None else popularity)[kept]
    n, step = min(n, len(popularity)), max(SCORES_PER_BATCH // width, 1)
    columns, scores = np.empty((n_rows, n), dtype=np.int32), np.empty((n_rows, n))
    for start in range(0, n_rows if n else 0, step):
        rows = slice(start, start + step)
        unseen = _without(score(rows), seen[rows])[:, kept]
        columns[rows], scores[rows] = _best(unseen, n, popularity)
    columns = columns if allowed is None else allowed[columns]
    return np.where(scores == -np.inf, UNKNOWN, columns), scores


def _without(scores: Floats, seen: csr_array) -> Floats:
    if not np.isfinite(scores).all():
        raise FloatingPointError("The model's scores are not finite. Lower learning_rate.")
    scores = scores.copy()
    scores[seen.tocoo().coords] = -np.inf
    return scores


def _best(scores: Floats, n: int, popularity: Indices) -> tuple[Indices, Floats]:
    cutoffs = np.partition(scores, -n, axis=1)[:, [-n]]
    rows, columns = np.nonzero(scores >= cutoffs)  # n or more per row, where the cutoff is tied
    ranked = columns[np.lexsort((-popularity[columns], -scores[rows, columns], rows))]
    best = ranked[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(n)]
    return best, np.take_along_axis(scores, best, axis=1)
