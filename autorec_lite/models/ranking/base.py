"""The base of every ranking model: ids, masking what was seen, and early stopping."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from autorec_lite.data.ids import UNKNOWN, Indices, UnknownIdError, find_ids, require_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Floats, Ratings, require_ratings
from autorec_lite.data.reading.columns import is_usual_name
from autorec_lite.data.splits import (
    MIN_CLICKS_FOR_TARGETS,
    HeldOutUsers,
    require_clicks,
    split_users,
)
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.base import Model
from autorec_lite.models.settings import check_settings
from autorec_lite.models.top_n import top_unseen
from autorec_lite.models.tuning import tune_and_fit, wants_validation
from autorec_lite.training import Validation

MIN_TARGETS_TO_TUNE = 50
# Each trial scores every item for every validation user, so a wide catalogue gets fewer of them.
SCORES_PER_TRIAL, ENOUGH_USERS = 100_000_000, 500
WORTHWHILE_GAIN = 0.001  # of NDCG@100, for the linear models. Less is noise.


@dataclass(frozen=True)
class Hits:
    """Where each held-out user's targets fell in their list."""

    users: pd.Index  # those with a target in the catalogue
    at_rank: np.ndarray  # (users, ranks), true for a target
    n_targets: Indices  # with those that the model cannot rank, which are misses
    items: Indices  # (users, ranks), the lists themselves


class RankingModel(Model, saves={"disliked": "disliked_"}):
    """Ranks items from a history of clicks alone, so it can serve users that it never saw."""

    @abstractmethod
    def _score(self, history: csr_array) -> Floats:
        """Return a score for every item: (histories, items)."""

    def fit(self, train: Ratings, validation: HeldOutUsers | None = None) -> Self:
        """Learn from the clicks in `train`.

        Open settings, such as when to stop, are chosen on the `validation` users, who are never
        learned from. Without them, a tenth of `train` chooses, and the model then learns from all.
        """
        check_settings(self)
        require_ratings("train", train)
        require_clicks(train)
        refit_on = None
        if validation is not None:
            require_unseen(train, validation)
        elif wants_validation(self, train):
            most = max(SCORES_PER_TRIAL / train.n_items, ENOUGH_USERS)
            share = min(0.1, most / train.n_users) * (train.n_users > 1)
            split = split_users(train, self.seed, test=0, validation=share)
            if (n_targets := len(split.validation.targets)) >= MIN_TARGETS_TO_TUNE:
                train, validation, refit_on = split.train, split.validation, train
            else:
                name = type(self).__name__
                notice(f"{n_targets} held-out clicks are too few to tune {name}, so it is untuned.")
        tune_and_fit(self, train, validation, refit_on)
        return self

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
        items = np.unique(require_ids(self.train_.item_ids, self._liked(history), "item"))
        seen = self._clicks(np.zeros_like(items), items, n_users=1)
        return self._as_table(*self._rank(seen, n))

    def hits(self, held_out: HeldOutUsers, n: int) -> Hits:
        """Rank n items for each user's history, and then look up which of them are targets."""
        self._require_fitted()
        wanted, history = held_out.targets, held_out.history
        if not len(wanted):
            raise ValueError(
                f"No held-out user has a target. That takes {MIN_CLICKS_FOR_TARGETS} clicks on "
                "items that the training users have, and all have too few clicks."
            )
        # The split's catalogue counts too, or a model could skip the users that it cannot serve.
        known = [
            find_ids(part.item_ids, wanted.item_ids) != UNKNOWN for part in (self.train_, history)
        ]
        if not (scored := wanted.matrix @ np.logical_or(*known) > 0).any():
            raise ValueError("No held-out user has a target among the training items.")
        items, _ = self._rank(self._in_catalogue(history, wanted.user_ids)[scored], n)
        rows = np.repeat(np.flatnonzero(scored), items.shape[1])
        found = self._in_catalogue(wanted)[rows, items.ravel()].reshape(items.shape)
        at_rank = (found > 0) & (items != UNKNOWN)
        return Hits(wanted.user_ids[scored], at_rank, wanted.user_counts[scored], items)

    def _prepare(self, clicks: Ratings) -> Ratings:
        super()._prepare(replace(clicks, disliked=None))
        low = clicks.disliked
        self.disliked_ = None if low is None else self._in_catalogue(low, clicks.user_ids)
        return self.train_

    def _seen(self, users: Indices) -> csr_array:
        clicked = super()._seen(users)
        return clicked if self.disliked_ is None else clicked + self.disliked_[users]

    def _liked(self, history: Any) -> Any:
        """Refuse ratings by item, whose ids and values would both pass for likes."""
        has_ratings = isinstance(history, Mapping | pd.DataFrame)
        if isinstance(history, pd.Series) and not is_usual_name(str(history.name), "id"):
            by_item = (find_ids(self.train_.item_ids, history.index) != UNKNOWN).any()
            has_ratings = by_item and not isinstance(history.index, pd.RangeIndex)
            has_ratings |= is_usual_name(str(history.name), "rating")
        if has_ratings:
            raise ValueError(
                "A ranking model takes no ratings. Give a list of the liked items' ids."
            )
        return history

    def _rank(self, history: csr_array, n: int) -> tuple[Indices, Floats]:
        popularity = self.train_.item_counts
        return top_unseen(lambda rows: self._scores(history[rows]), history, n, popularity)

    def _score_users(self, users: Indices) -> Floats:
        return self._scores(self.train_.matrix[users].astype(np.float32))

    def _scores(self, history: csr_array) -> Floats:
        """The subclass's scores. An empty history tells it nothing, and gets popularity's."""
        scores = self._checked(self._score(history), history.shape, "_score")
        if (empty := np.diff(history.indptr) == 0).any():
            return np.where(empty[:, None], self.train_.item_counts / self.train_.n_users, scores)
        return scores

    def _scorer(self, validation: HeldOutUsers) -> Validation:
        def score() -> float:
            hits = self.hits(validation, 100)
            return float(ndcg_at(100, hits.at_rank, hits.n_targets).mean())

        return Validation("validation_ndcg@100", score, higher_is_better=True, data=validation)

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
