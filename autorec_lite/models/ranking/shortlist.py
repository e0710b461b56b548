"""Each validation user's likeliest items, on which a blend tries its weights at little cost."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from autorec_lite.data.ids import UNKNOWN
from autorec_lite.data.ratings import Floats
from autorec_lite.data.splits import HeldOutUsers
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.top_n import SCORES_PER_BATCH, top_unseen

LENGTH = 500  # any sensible weights find their best 100 among the first weights' best 500


class Shortlist:
    """Holds every member's scores for those items, and which of them are targets."""

    def __init__(self, blend: Any, validation: HeldOutUsers) -> None:
        users = validation.targets.user_ids[validation.targets.user_counts > 0]
        history = blend._in_catalogue(validation.history, users)
        targets = blend._in_catalogue(validation.targets, users)
        low = validation.history.disliked
        seen = history + blend._in_catalogue(low, users) if low else history
        weights, parts = blend.weights_ / blend.scales_, []
        for rows in gen_batches(len(users), max(SCORES_PER_BATCH // history.shape[1], 1)):
            scores = np.stack([member._raw_scores(history[rows]) for member in blend.members_])
            first = np.tensordot(weights.astype(scores.dtype), scores, 1)
            items, _ = top_unseen(first.__getitem__, seen[rows], LENGTH)
            hits = np.take_along_axis(targets[rows].toarray(), items, axis=1) > 0
            parts.append((items, hits, np.take_along_axis(scores, items[None], 2).swapaxes(0, 1)))
        self.items, hits, self.scores = map(np.concatenate, zip(*parts, strict=True))
        self.hits = hits & (self.items != UNKNOWN)
        self.n_targets = validation.targets.user_counts[validation.targets.user_counts > 0]

    def tilted(self, tilts: list) -> Self:
        """Return a copy in which each member's scores are multiplied, item by item."""
        other = copy(self)
        by_member = [
            tilt[self.items] if np.ndim(tilt) else np.ones_like(self.hits) for tilt in tilts
        ]
        other.scores = self.scores * np.stack(by_member, axis=1)
        return other

    def ndcg(self, weights: Floats) -> float:
        scores = np.where(self.items == UNKNOWN, -np.inf, weights @ self.scores)
        best = np.argsort(-scores, axis=1)[:, :100]
        return ndcg_at(100, np.take_along_axis(self.hits, best, axis=1), self.n_targets).mean()
