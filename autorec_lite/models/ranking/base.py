"""The base of every ranking model: ids, masking what was seen, and early stopping."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from autorec_lite.data.future import cut_in_two, latest_cut
from autorec_lite.data.ids import UNKNOWN, Indices, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Floats, Ratings, require_ratings
from autorec_lite.data.reading.columns import is_usual_name
from autorec_lite.data.splits import (
    HeldOutUsers,
    require_clicks,
    split_users,
)
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.base import Model
from autorec_lite.models.lookup import known_items
from autorec_lite.models.settings import check_settings
from autorec_lite.models.tuning import tune_and_fit, wants_validation
from autorec_lite.training import Validation

MIN_TARGETS_TO_TUNE = 50
# Each trial scores every item for every validation user, so a wide catalogue gets fewer of them.
SCORES_PER_TRIAL, ENOUGH_USERS = 100_000_000, 500
WORTHWHILE_GAIN = 0.001  # of NDCG@100, for the linear models. Less is noise.


class RankingModel(Model, saves={"disliked": "disliked_"}):
    """Ranks items from a history of clicks alone, so it can serve users that it never saw."""

    @property
    def _times(self) -> Literal["ignored", "used", "needed"]:
        return "ignored"

    @abstractmethod
    def _score(self, history: csr_array) -> Floats:
        """Return a score for every item: (histories, items)."""

    def fit(self, train: Ratings, validation: HeldOutUsers | None = None) -> Self:
        """Learn from the clicks in `train`.

        Open settings, such as when to stop, are chosen on the `validation` users, who are learned
        from afterwards only if they come from `split_by_time`. Without them, a tenth of `train`
        chooses, and the model then learns from all.
        """
        check_settings(self)
        require_ratings("train", train)
        require_clicks(train)
        if self._times == "needed":
            train.require_times(type(self).__name__)
        refit_on = None
        if validation is not None:
            require_unseen(train, validation)
            refit_on = train.update(validation.period) if validation.period else None
        elif wants_validation(self, train) and (split := self._hold_out(train)):
            (train, validation), refit_on = split, train
        tune_and_fit(self, train, validation, refit_on)
        return self

    def _hold_out(self, train: Ratings) -> tuple[Ratings, HeldOutUsers] | None:
        """The latest clicks, for a model that uses times, and otherwise some of the users."""
        name, most = type(self).__name__, max(SCORES_PER_TRIAL // train.n_items, ENOUGH_USERS)
        if self._times != "ignored" and train.times is not None:
            n_targets = 0
            if train.times.min() < train.times.max():
                past, latest = cut_in_two(train, latest_cut(train, 0.1), are_clicks=True)
                some = np.random.default_rng(self.seed).permutation(latest.targets.n_users)[:most]
                targets = latest.targets.select_users(some)
                n_targets = int(np.sum(past.locate(targets)[1] != UNKNOWN))
            if n_targets >= MIN_TARGETS_TO_TUNE:
                return past, HeldOutUsers(latest.history, targets)
            notice(
                f"{n_targets} late clicks of returning users are too few to tune {name} by time."
            )
            if self._times == "needed":
                return None
        share = min(0.1, most / train.n_users) * (train.n_users > 1)
        split = split_users(train, self.seed, test=0, validation=share)
        if (n_targets := len(split.validation.targets)) >= MIN_TARGETS_TO_TUNE:
            return split.train, split.validation
        notice(f"{n_targets} held-out clicks are too few to tune {name}, so it is untuned.")
        return None

    def _prepare(self, clicks: Ratings) -> Ratings:
        super()._prepare(replace(clicks, disliked=None))
        low = clicks.disliked
        self.disliked_ = None if low is None else self._in_catalogue(low, clicks.user_ids)
        return self.train_

    def _seen(self, users: Indices) -> csr_array:
        clicked = super()._seen(users)
        return clicked if self.disliked_ is None else clicked + self.disliked_[users]

    def _history(self, history: Any, skip_unknown: bool) -> csr_array:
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
        items = np.setdiff1d(known_items(self.train_, history, skip_unknown), [UNKNOWN])
        return self._clicks(np.zeros_like(items), items, n_users=1)

    def _score_users(self, users: Indices) -> Floats:
        return self._scores(self.train_.matrix[users].astype(np.float32))

    def _scores(self, history: csr_array) -> Floats:
        """The subclass's scores. An empty history tells it nothing, and gets popularity's."""
        scores = self._raw_scores(history)
        if (empty := np.diff(history.indptr) == 0).any():
            return np.where(empty[:, None], self._score_strangers(), scores)
        return scores

    def _raw_scores(self, history: csr_array) -> Floats:
        scores = self._checked(self._score(history), history.shape, "_score")
        if not (empty := np.diff(history.indptr) == 0).any():
            return scores
        return np.where(empty[:, None] & ~np.isfinite(scores), 0, scores)  # it may divide by zero

    def _score_strangers(self) -> Floats:
        return self.train_.item_counts / self.train_.n_users

    def _scorer(self, validation: HeldOutUsers) -> Validation:
        def score() -> float:
            hits = self.hits(validation, 100)
            return float(ndcg_at(100, hits.at_rank, hits.n_targets).mean())

        return Validation("validation_ndcg@100", score, higher_is_better=True, data=validation)


def require_unseen(train: Ratings, held_out: HeldOutUsers) -> None:
    """Refuse held-out users whose targets a model trained on `train` has already seen."""
    if not isinstance(held_out, HeldOutUsers):
        raise TypeError("A ranking model is scored on held-out users. See split_users.")
    if shared := train.count_shared(held_out.targets):
        raise ValueError(
            f"{shared:,} of these targets are in the training clicks. Use split.train."
        )
