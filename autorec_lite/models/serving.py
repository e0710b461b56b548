"""The questions that every fitted model answers: lists, neighbours and reasons."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from autorec_lite.data.ids import UNKNOWN, Indices, UnknownIdError, require_ids
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.lookup import known_items, look_up
from autorec_lite.models.top_n import SCORES_PER_BATCH, top_unseen


class Serving(ABC):
    """Wherever an item's id goes, so does its title, or a part that only one title has."""

    train_: Ratings

    @abstractmethod
    def _score_users(self, users: Indices) -> Floats:
        """Return a score for every item: (users, items)."""

    @abstractmethod
    def _scores(self, history: csr_array) -> Floats:
        """The same for newcomers, from a row of clicks or stars each."""

    @abstractmethod
    def _history(self, history: Any, skip_unknown: bool) -> csr_array:
        """Return what a caller gave as one such row."""

    def _vectors(self) -> Floats | None:
        """A row for each item, if the model has them."""
        return None

    def recommend(
        self,
        history: Any = None,
        n: int = 10,
        *,
        user: Any = None,
        among: ArrayLike | None = None,
        exclude: ArrayLike | None = None,
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """Return the n best unseen items for a newcomer's `history`, or for a training `user`.

        Args:
            history: for a ranking model the liked items, and for a rating model {item: rating}.
            among: the only items that may be listed, such as those in stock.
            exclude: items that may not.
            skip_unknown: pass over items that the model does not know, with a notice.
        """
        self._require_fitted()
        if (history is None) == (user is None):
            raise ValueError("Give either history=<items> or user=<a known id>.")
        allowed = self._allowed(among, exclude, skip_unknown)
        if user is None:
            return self._as_table(*self._rank(self._history(history, skip_unknown), n, allowed))
        try:
            rows = require_ids(self.train_.user_ids, [user], "user")
        except UnknownIdError as error:
            advice = "For a newcomer, or a user with too few clicks, give a history."
            raise UnknownIdError(f"{error} {advice}") from None
        return self._as_table(*self._rank_users(rows, n, allowed))

    def recommend_many(
        self,
        users: ArrayLike | None = None,
        n: int = 10,
        *,
        among: ArrayLike | None = None,
        exclude: ArrayLike | None = None,
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """Return `recommend` for each of these training users, or for them all."""
        self._require_fitted()
        ids = self.train_.user_ids
        rows = (
            np.arange(len(ids)) if users is None else require_ids(ids, users, "user", skip_unknown)
        )
        items, scores = self._rank_users(rows, n, self._allowed(among, exclude, skip_unknown))
        table = self._as_table(items, scores)
        table.insert(0, "user", ids[rows].repeat((items != UNKNOWN).sum(axis=1)))
        return table

    def similar(
        self,
        item: Any,
        n: int = 10,
        *,
        among: ArrayLike | None = None,
        exclude: ArrayLike | None = None,
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """Return the n items most like this one.

        The score is the cosine of `item_vectors`, or with none, what a click on it adds to theirs.
        """
        self._require_fitted()
        (index,) = look_up(self.train_, [item])
        itself = csr_array(np.eye(1, self.train_.n_items, index, np.float32))
        likeness = self._likeness(index, itself)[None]
        allowed = self._allowed(among, exclude, skip_unknown)
        return self._named(*self._top(lambda _: likeness, itself, n, allowed))

    def explain(self, history: Any, item: Any, *, skip_unknown: bool = False) -> pd.DataFrame:
        """Return the history's items by how far the score of `item` would fall without each.

        For a linear model these contributions sum to the score.
        """
        self._require_fitted()
        (target,), row = look_up(self.train_, [item]), self._history(history, skip_unknown)
        scores = []
        for part in gen_batches(row.nnz + 1, max(SCORES_PER_BATCH // row.shape[1], 1)):
            kept = np.arange(row.nnz) != np.arange(part.start, part.stop)[:, None]
            rows, cells = np.array(np.nonzero(kept), np.int32)
            without = csr_array(
                (row.data[cells], (rows, row.indices[cells])), (len(kept), row.shape[1])
            )
            scores.append(self._raw_scores(without)[:, target])
        *withouts, whole = np.concatenate(scores)  # the last row lacks nothing
        table = self._named(row.indices, whole - np.array(withouts), "contribution")
        return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)

    def item_vectors(self) -> pd.DataFrame:
        """Return a vector for each item, by id. Models of item pairs have none."""
        self._require_fitted()
        if (vectors := self._vectors()) is None:
            raise ValueError(f"{type(self).__name__} has no item vectors. Try wmf or linear-vae.")
        return pd.DataFrame(vectors, self.train_.item_ids, copy=True)

    def find_items(self, text: str) -> pd.DataFrame:
        """Look up item ids by part of a title."""
        self._require_fitted()
        return self.train_.find_items(text)

    def _raw_scores(self, history: csr_array) -> Floats:
        """`_scores` in the caller's units, with no special case for an empty history."""
        return self._scores(history)

    def _likeness(self, item: int, as_history: csr_array) -> Floats:
        if (directions := self._directions) is not None:
            return np.vecdot(directions, directions[item])
        with_it, without = self._raw_scores(csr_array(np.eye(2, 1, dtype="f4")) @ as_history)
        return with_it - without

    @cached_property
    def _directions(self) -> Floats | None:
        return None if (vectors := self._vectors()) is None else normalize(vectors)

    def _allowed(self, among: Any, exclude: Any, skip_unknown: bool) -> Indices | None:
        if among is None and exclude is None:
            return None
        items = np.arange(self.train_.n_items)
        wanted = items if among is None else known_items(self.train_, among, skip_unknown)
        banned = items[:0] if exclude is None else known_items(self.train_, exclude, skip_unknown)
        return items[np.isin(items, wanted) & ~np.isin(items, banned)]

    def _rank(
        self, history: csr_array, n: int, allowed: Indices | None, disliked: Any = None
    ) -> tuple[Indices, Floats]:
        seen = history if disliked is None else history + disliked
        return self._top(lambda rows: self._scores(history[rows]), seen, n, allowed)

    def _rank_users(self, users: Indices, n: int, allowed: Any) -> tuple[Indices, Floats]:
        return self._top(lambda part: self._score_users(users[part]), self._seen(users), n, allowed)

    def _top(self, score: Any, seen: csr_array, n: int, allowed: Any) -> tuple[Indices, Floats]:
        return top_unseen(score, seen, n, self.train_.item_counts, allowed)

    def _seen(self, users: Indices) -> csr_array:
        return self.train_.matrix[users]

    def _require_fitted(self) -> None:
        if not hasattr(self, "train_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _as_table(self, items: Indices, scores: Floats) -> pd.DataFrame:
        return self._named(items, scores)

    def _named(self, items: Indices, scores: Floats, name: str = "score") -> pd.DataFrame:
        listed = items != UNKNOWN
        table = {"item": self.train_.item_ids[items[listed]], name: scores[listed]}
        if self.train_.has_titles:
            table["title"] = self.train_.catalogue["title"].array[items[listed]]
        return pd.DataFrame(table)
