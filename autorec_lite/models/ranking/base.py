"""The base of every ranking model: ids, masking what was seen, and early stopping."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from autorec_lite.data.ids import UNKNOWN, Indices, UnknownIdError, find_ids, require_ids
from autorec_lite.data.ratings import Floats, Ratings, require_ratings
from autorec_lite.data.splits import HeldOutUsers, require_clicks, split_users
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.base import Model
from autorec_lite.models.top_n import top_unseen
from autorec_lite.training import Validation

MIN_TARGETS_TO_TUNE = 50


@dataclass(frozen=True)
class Hits:
    """Where each held-out user's targets fell in their list."""

    users: pd.Index  # those with a target that the model could have found
    at_rank: np.ndarray  # (users, ranks), true for a target
    n_targets: Indices
    items: Indices  # (users, ranks), the lists themselves


@dataclass(kw_only=True, eq=False, repr=False)
class RankingModel(Model):
    """Ranks items from a history of clicks alone, so it can serve users that it never saw."""

    @abstractmethod
    def _score(self, history: csr_array) -> Floats:
        """Return a score for every item: (histories, items)."""

    def fit(self, train: Ratings, validation: HeldOutUsers | None = None) -> Self:
        """Learn from the clicks in `train`.

        A neural model stops early on the `validation` users, and never learns from them. Without
        them it holds out a tenth of `train` to count its epochs, and then learns from all of it.
        """
        self._check_settings()
        require_ratings("train", train)
        require_clicks(train)
        if validation is not None:
            require_unseen(train, validation)
        elif self._tunes_unasked(train) and train.n_users > 1:
            split = split_users(train, self.seed, test=0)
            if len(split.validation.targets) >= MIN_TARGETS_TO_TUNE:
                return self._tune_and_fit(split.train, split.validation, refit_on=train)
        return self._tune_and_fit(train, validation, refit_on=None)

    def recommend(
        self, history: ArrayLike | None = None, n: int = 10, *, user: Any = None
    ) -> pd.DataFrame:
        """Return the n best items outside a `history` of item ids, or a training `user`'s."""
        self._require_fitted()
        if history is None and user is not None:
            try:
                return self.recommend_many([user], n).drop(columns="user")
            except UnknownIdError as error:
                advice = "For a newcomer, or a user with too few clicks, give a history."
                raise UnknownIdError(f"{error} {advice}") from None
        if history is None or user is not None:
            raise ValueError("Give either history=<item ids> or user=<a known id>.")
        items = np.unique(require_ids(self.train_.item_ids, history, "item"))
        seen = self._clicks(np.zeros_like(items), items, n_users=1)
        return self._as_table(*self._rank(seen, n))

    def hits(self, held_out: HeldOutUsers, n: int) -> Hits:
        """Rank n items for each user's history, and then look up which of them are targets."""
        self._require_fitted()
        users, targets = held_out.targets.user_ids, self._in_catalogue(held_out.targets)
        n_targets = np.diff(targets.indptr)
        if not (scored := n_targets > 0).any():
            raise ValueError("No held-out user has a target among the training items.")
        items, _ = self._rank(self._in_catalogue(held_out.history, users)[scored], n)
        rows = np.repeat(np.flatnonzero(scored), items.shape[1])
        at_rank = (targets[rows, items.ravel()].reshape(items.shape) > 0) & (items != UNKNOWN)
        return Hits(users[scored], at_rank, n_targets[scored], items)

    def _prepare(self, clicks: Ratings) -> Ratings:
        super()._prepare(replace(clicks, disliked=None))
        if clicks.disliked is not None:
            self.disliked_ = self._in_catalogue(clicks.disliked, clicks.user_ids)
        return self.train_

    def _seen(self, users: Indices) -> csr_array:
        clicked = super()._seen(users)
        return clicked + self.disliked_[users] if hasattr(self, "disliked_") else clicked

    def _rank(self, history: csr_array, n: int) -> tuple[Indices, Floats]:
        return top_unseen(lambda rows: self._score(history[rows]), history, n)

    def _score_users(self, users: Indices) -> Floats:
        return self._score(self.train_.matrix[users].astype(np.float32))

    def _scorer(self, validation: HeldOutUsers) -> Validation:
        def score() -> float:
            hits = self.hits(validation, 100)
            return float(ndcg_at(100, hits.at_rank, hits.n_targets).mean())

        return Validation("validation_ndcg@100", score, higher_is_better=True)

    def _in_catalogue(self, clicks: Ratings, user_ids: pd.Index | None = None) -> csr_array:
        """Return `clicks` as a matrix of these users, or all of its own, by our items."""
        user_ids = clicks.user_ids if user_ids is None else user_ids
        users = find_ids(user_ids, clicks.user_ids)[clicks.user_indices]
        items = find_ids(self.train_.item_ids, clicks.item_ids)[clicks.item_indices]
        known = (users != UNKNOWN) & (items != UNKNOWN)
        return self._clicks(users[known], items[known], len(user_ids))

    def _clicks(self, users: Indices, items: Indices, n_users: int) -> csr_array:
        places = (users.astype(np.int32), items.astype(np.int32))
        return csr_array((np.ones(len(items), np.float32), places), (n_users, self.train_.n_items))


def require_unseen(train: Ratings, held_out: HeldOutUsers) -> None:
    """Refuse held-out users whose targets a model trained on `train` has already seen."""
    if not isinstance(held_out, HeldOutUsers):
        raise TypeError("A ranking model is scored on held-out users. See split_users.")
    if shared := train.count_shared(held_out.targets):
        raise ValueError(
            f"{shared:,} of these targets are in the training clicks. Use split.train."
        )
