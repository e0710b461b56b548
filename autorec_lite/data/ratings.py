"""The one data type: a sparse users-by-items matrix that knows its ids."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from autorec_lite.data.frames import parts_of
from autorec_lite.data.ids import UNKNOWN, Indices, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.scale import checked_scale
from autorec_lite.data.sheets import rows_for, updated, with_new_ids
from autorec_lite.data.titles import Titles

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
FEW = 20  # ratings, which might all be one star
FEWEST_DEFAULT_CLICKS = 0.02  # of the ratings; play counts would leave fewer


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Users by items. A cell is observed if it is stored, so a rating of zero is a rating."""

    matrix: csr_array
    user_ids: pd.Index
    item_ids: pd.Index
    sheet: pd.DataFrame | None = None  # what is known of the items, those with no rating too
    disliked: "Ratings | None" = None  # what `to_clicks` left out, so that it is not recommended
    times: np.ndarray | None = None  # when each of `values` was given: numbers, or dates in UTC
    why_no_times: str = ""

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        catalogue: pd.DataFrame | None = None,
        *,
        user: Hashable = "user",
        item: Hashable = "item",
        rating: Hashable = "rating",
        timestamp: Hashable = None,
    ) -> Self:
        """Build ratings from a frame with a row for each: the door for data of any shape.

        Args:
            catalogue: the item sheet, indexed by item id. Any columns of text, tags or numbers
                will do, and `title` names the items.
            user, item, rating: the columns' names. With `rating=False` the rows are clicks.
            timestamp: the column of numbers or dates that says when. None: `timestamp`, if there
                is one. A repeated pair keeps its latest rating, or with no times its last row.
        """
        timestamp = "timestamp" in frame and "timestamp" if timestamp is None else timestamp
        names = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
        return cls(**parts_of(frame, catalogue, **names))

    def to_frame(self, times: bool = False) -> pd.DataFrame:
        """Return a row per rating: `user`, `item`, `rating`, and with `times` its `timestamp`."""
        users, items = self.user_ids[self.user_indices], self.item_ids[self.item_indices]
        frame = pd.DataFrame({"user": users, "item": items, "rating": self.values})
        return frame.assign(timestamp=self.require_times("times=True")) if times else frame

    def require_times(self, purpose: str) -> np.ndarray:
        if self.times is None:
            cause = self.why_no_times or "Give a timestamp column (--timestamp-column)."
            raise ValueError(f"{purpose} needs times, and these ratings have none. {cause}")
        return self.times

    def without_times(self, why: str) -> Self:
        if self.times is None:
            return self
        disliked = self.disliked and self.disliked.without_times(why)
        return replace(self, times=None, why_no_times=why, disliked=disliked)

    def __len__(self) -> int:
        return self.matrix.nnz

    def __repr__(self) -> str:
        return f"Ratings({len(self):,} ratings, {self.n_users:,} users, {self.n_items:,} items)"

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def density(self) -> float:
        """The share of the cells that are observed."""
        return len(self) / (self.n_users * self.n_items)

    @property
    def values(self) -> Floats:
        """Every rating, ordered by user and then by item."""
        return self.matrix.data

    @property
    def user_indices(self) -> Indices:
        """The row of each of `values`."""
        return np.repeat(np.arange(self.n_users, dtype=np.int32), self.user_counts)

    @property
    def item_indices(self) -> Indices:
        """The column of each of `values`."""
        return self.matrix.indices

    @property
    def user_counts(self) -> Indices:
        return np.diff(self.matrix.indptr)

    @cached_property
    def item_counts(self) -> Indices:
        return np.bincount(self.item_indices, minlength=self.n_items)

    @cached_property
    def catalogue(self) -> Any:
        """The sheet's row for each of `item_ids`, or None."""
        return None if self.sheet is None else rows_for(self.sheet, self.item_ids)

    @property
    def has_titles(self) -> bool:
        return self.sheet is not None and "title" in self.sheet

    @cached_property
    def titles(self) -> Titles | None:
        """The most rated first. Ids that are text stand in for missing titles."""
        if not self.has_titles and self.item_ids.inferred_type != "string":
            return None
        every = self.with_all_items()
        written = every.catalogue["title"] if self.has_titles else self.item_ids.to_series()
        counts = every.item_counts[: len(written)]
        return Titles(written.iloc[np.argsort(-counts, kind="stable")].dropna())

    @cached_property
    def by_item(self) -> csr_array:
        """The matrix with a row for each item."""
        return self.matrix.T.tocsr()

    def select(self, keep: ArrayLike) -> Self:
        """Keep some of `values`, by a mask or by their positions, and every user and item."""
        kept = np.flatnonzero(_as_mask(keep, len(self)))
        if len(kept) == len(self):
            return self
        row_starts = np.searchsorted(kept, self.matrix.indptr).astype(self.item_indices.dtype)
        layout = (self.values[kept], self.item_indices[kept], row_starts)
        return self._with_cells(kept, matrix=csr_array(layout, shape=self.matrix.shape))

    def select_users(self, keep: ArrayLike) -> Self:
        """Keep some of `user_ids`, by a mask or by their positions."""
        keep = _as_mask(keep, self.n_users)
        cells = np.repeat(keep, self.user_counts)
        return self._with_cells(cells, matrix=self.matrix[keep], user_ids=self.user_ids[keep])

    def select_items(self, keep: ArrayLike) -> Self:
        """Keep some of `item_ids`, by a mask or by their positions."""
        keep = _as_mask(keep, self.n_items)
        parts = {"matrix": self.matrix[:, keep], "item_ids": self.item_ids[keep]}
        return self._with_cells(keep[self.item_indices], **parts)

    def with_all_items(self) -> Self:
        """Give each item that is only in the sheet an empty column, after the others."""
        ids = self.item_ids if self.sheet is None else with_new_ids(self.item_ids, self.sheet.index)
        layout = (self.values, self.item_indices, self.matrix.indptr)
        return replace(self, matrix=csr_array(layout, shape=(self.n_users, len(ids))), item_ids=ids)

    def _with_cells(self, kept: Mask | Indices, **parts: Any) -> Self:
        return replace(self, times=None if self.times is None else self.times[kept], **parts)

    def with_values(self, values: Floats) -> Self:
        """Return the same cells holding other values."""
        layout = (values, self.item_indices, self.matrix.indptr)
        return replace(self, matrix=csr_array(layout, shape=self.matrix.shape))

    def locate(self, other: "Ratings") -> tuple[Indices, Indices]:
        """Return our row and column for each of `other`'s ratings, or `UNKNOWN`."""
        users = find_ids(self.user_ids, other.user_ids)[other.user_indices]
        items = find_ids(self.item_ids, other.item_ids)[other.item_indices]
        return users, items

    def count_shared(self, other: "Ratings") -> int:
        """Count the (user, item) pairs that both have observed."""
        users, items = self.locate(other)
        known = (users != UNKNOWN) & (items != UNKNOWN)
        theirs = csr_array((np.ones(known.sum()), (users[known], items[known])), self.matrix.shape)
        return self.with_values(np.ones(len(self))).matrix.multiply(theirs).nnz

    def pair_hashes(self) -> np.ndarray:
        """Return a number for each (user, item) pair, by which to know it again."""
        sides = (self.user_ids, self.user_indices), (self.item_ids, self.item_indices)
        users, items = (
            pd.util.hash_array(ids.astype(str).to_numpy(object))[at] for ids, at in sides
        )
        return 3 * users + items

    def merge(self, other: "Ratings") -> Self:
        """Return the ratings of both, which must share no (user, item) pair."""
        if shared := self.count_shared(other):
            raise ValueError(f"The two sets of ratings share {shared:,} (user, item) pair(s).")
        return self._updated(other)

    def update(self, newer: "Ratings") -> Self:
        """Add new events. A repeated pair keeps its latest rating, or with no times `newer`'s."""
        require_ratings("newer", newer)
        if self.are_clicks != newer.are_clicks and (
            self.are_clicks or newer.disliked or len(newer) > FEW
        ):
            raise ValueError("One side holds clicks and the other ratings. See to_clicks.")
        return self._updated(newer)

    @property
    def are_clicks(self) -> bool:
        return bool((self.values == 1).all())

    def _updated(self, newer: "Ratings") -> Self:
        if not (self.disliked or newer.disliked):
            return _joined([self, newer])
        # A new opinion may overturn an old one, so the low ratings take part, as zeros.
        old, new = self.disliked, newer.disliked
        if old and new:  # two selections of the same clicks have the same low ratings
            new = new.select(~np.isin(new.pair_hashes(), old.pair_hashes()))
        old, new = (low and low.with_values(0 * low.values) for low in (old, new))
        both = _joined([part for part in (self, old, newer, new) if part])
        clicks = both.select(both.values != 0)
        clicks = clicks.select_users(clicks.user_counts > 0).select_items(clicks.item_counts > 0)
        return replace(clicks, disliked=both.select(both.values == 0))

    def to_clicks(self, min_rating: float | None = None, min_per_user: int = 5) -> Self:
        """Turn ratings of `min_rating` or more into ones, and keep users with enough of them.

        By default that is the top quarter of the scale: four stars and up, out of five.
        """
        is_guessed = min_rating is None and np.ptp(self.values) > 0
        scale = checked_scale(self.values, drops_strays=min_rating is None)
        rated = self if min_rating is not None else self.select(scale.holds(self.values))
        if min_rating is None:
            min_rating = scale.top_quarter
            if np.mean(rated.values >= min_rating) < FEWEST_DEFAULT_CLICKS:
                raise ValueError(
                    f"Hardly any rating reaches {min_rating:g}, the top quarter of the scale. "
                    "Look for outliers, or give min_rating (--min-rating)."
                )
        is_liked = rated.values >= min_rating
        disliked = self.disliked if is_liked.all() else rated.select(~is_liked)
        liked = replace(rated.select(is_liked), disliked=disliked)
        liked = liked.select_users(liked.user_counts >= max(min_per_user, 1))
        if not len(liked):
            raise ValueError(
                f"No user has {min_per_user} ratings of {min_rating:g} or more. "
                "Lower min_rating or min_per_user."
            )
        if is_guessed or liked.n_users < self.n_users:
            share = f"{is_liked.sum():,} of {len(self):,}"
            rule = f"A click is a rating of {min_rating:g} or more: {share}"
            too_few = f"fewer than {min_per_user}" if min_per_user > 1 else "none"
            notice(
                f"{rule if np.ptp(self.values) else 'Every row is a click'}. "
                f"{self.n_users - liked.n_users:,} of {self.n_users:,} users have {too_few}, and "
                "are left out."
            )
        return liked.select_items(liked.item_counts > 0).with_values(np.ones(len(liked)))

    def find_items(self, text: str) -> pd.DataFrame:
        """Return the items whose title contains `text`, whatever its case, accents or word order.

        A whole title comes first, then whole words, and then the most rated. Ids that are text
        stand in for missing titles. With no match, the error suggests titles that come close.
        """
        if self.titles is None:
            raise ValueError("These ratings have no titles. See the titles option of read_ratings.")
        if not any(map(str.isalnum, text)):
            raise ValueError("Give part of a title to look for.")
        found = find_ids(self.item_ids, self.titles.matching(text).index)
        if not len(found := found[found != UNKNOWN]):
            raise ValueError(f"No title contains {text!r}.{self.titles.hint(text)}")
        items = (
            self.catalogue.filter(["title", "genres"])
            if self.has_titles
            else self.item_ids.to_frame(name="title")
        )
        return items.assign(ratings=self.item_counts).iloc[found].reset_index()

    def fingerprint(self, whole: bool = False) -> str:
        """A short hash of who rated what and how. A `whole` one covers the times and the sheet."""
        digest = hashlib.sha256(repr((self.user_ids.tolist(), self.item_ids.tolist())).encode())
        when = [self.times] if whole and self.times is not None else []
        for array in (self.matrix.indptr, self.item_indices, self.values, *when):
            digest.update(array.astype("<f8").tobytes())
        if whole and self.sheet is not None:
            digest.update(self.sheet.to_csv().encode())
        return digest.hexdigest()[:12]


def require_ratings(name: str, data: object) -> None:
    """`data` must be `Ratings`, and hold some."""
    if not isinstance(data, Ratings):
        kind = type(data).__name__
        raise TypeError(f"{name} must be Ratings, not {kind}. See Ratings.from_frame.")
    if not len(data):
        raise ValueError(f"{name} holds no ratings.")


def _joined(parts: Sequence[Ratings]) -> Any:
    kinds = {part.times.dtype.kind == "M" if part.times is not None else None for part in parts}
    if kinds >= {True, False}:
        raise ValueError("Some times are dates and some are numbers. Write them one way.")
    ends = [
        abs(float(part.times.max()))
        for part in parts
        if kinds == {False} and part.times is not None
    ]
    if ends and max(ends) > 500 * min(ends) > 1e11:
        raise ValueError("Some times look like seconds and some like a finer unit. Use one unit.")
    frame = pd.concat([part.to_frame(times=None not in kinds) for part in parts])
    for role in ("user", "item"):  # one file's ids may all be numbers, and the next one's not
        frame[role] = frame[role].astype(str) if frame[role].dtype == object else frame[role]
    joined = replace(Ratings.from_frame(frame), sheet=reduce(updated, (p.sheet for p in parts)))
    if None in kinds and (timed := sum(len(part) for part in parts if part.times is not None)):
        notice(f"{timed:,} ratings lose their times, since the others have none.")
        return replace(joined, why_no_times="They were merged with ratings that have none.")
    return replace(joined, why_no_times=parts[0].why_no_times)


def _as_mask(keep: ArrayLike, length: int) -> Mask:
    keep, mask = np.asarray(keep), np.zeros(length, dtype=bool)
    if keep.dtype == bool and keep.shape == mask.shape:
        return keep
    if keep.dtype.kind in "iu" and ((-length <= keep) & (keep < length)).all():
        mask[keep] = True
    if mask.sum() != keep.size:
        raise ValueError(f"Select by {length:,} booleans, or by distinct positions below that.")
    return mask
