"""The one data type: a sparse users-by-items matrix that knows its ids."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from autorec_lite.data.ids import UNKNOWN, Indices, find_ids, number_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.scale import checked_scale
from autorec_lite.data.titles import matching_titles

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
FEWEST_DEFAULT_CLICKS = 0.02  # of the ratings; play counts would leave fewer


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Users by items. A cell is observed if it is stored, so a rating of zero is a rating."""

    matrix: csr_array
    user_ids: pd.Index
    item_ids: pd.Index
    catalogue: pd.DataFrame | None = None  # title and genres, one row per entry of `item_ids`
    disliked: "Ratings | None" = None  # what `to_clicks` left out, so that it is not recommended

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
            catalogue: indexed by item id, with a `title` column and perhaps `genres`.
            user, item, rating: the columns' names. With `rating=False` the rows are clicks.
            timestamp: the column by which a repeated pair keeps its latest rating. None:
                `timestamp`, if there is one. With no times, a pair keeps its last row.
        """
        timestamp = "timestamp" in frame and "timestamp" if timestamp is None else timestamp
        frame = _columns(frame, user=user, item=item, rating=rating, timestamp=timestamp)
        values = _checked_values(frame)
        users, user_ids = number_ids(frame["user"])
        items, item_ids = number_ids(frame["item"])
        shape = (len(user_ids), len(item_ids))
        matrix = csr_array((values, (users, items)), shape=shape)
        if repeats := len(frame) - matrix.nnz:
            kept = (
                "latest rating, by time and then by row"
                if "timestamp" in frame
                else "last row, for lack of times"
            )
            fate = "counts once" if rating is False else f"keeps its {kept}"
            notice(f"{repeats:,} row(s) repeat a (user, item) pair. Each pair {fate}.")
            latest = _latest_rows(frame, users, items)
            matrix = csr_array((values[latest], (users[latest], items[latest])), shape=shape)
        return cls(matrix, user_ids, item_ids, _catalogue_for(item_ids, catalogue))

    def to_frame(self) -> pd.DataFrame:
        """Return one row per rating, with the columns `user`, `item` and `rating`."""
        users, items = self.user_ids[self.user_indices], self.item_ids[self.item_indices]
        return pd.DataFrame({"user": users, "item": items, "rating": self.values})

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
        return replace(self, matrix=csr_array(layout, shape=self.matrix.shape))

    def select_users(self, keep: ArrayLike) -> Self:
        """Keep some of `user_ids`, by a mask or by their positions."""
        keep = _as_mask(keep, self.n_users)
        return replace(self, matrix=self.matrix[keep], user_ids=self.user_ids[keep])

    def select_items(self, keep: ArrayLike) -> Self:
        """Keep some of `item_ids`, by a mask or by their positions."""
        keep = _as_mask(keep, self.n_items)
        catalogue = None if self.catalogue is None else self.catalogue[keep]
        matrix = self.matrix[:, keep]
        return replace(self, matrix=matrix, item_ids=self.item_ids[keep], catalogue=catalogue)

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
        catalogues = [part.catalogue for part in (self, other) if part.catalogue is not None]
        catalogue = pd.concat(catalogues).groupby(level=0).first() if catalogues else None
        merged = self.from_frame(pd.concat([self.to_frame(), other.to_frame()]), catalogue)
        if frames := [part.disliked.to_frame() for part in (self, other) if part.disliked]:
            disliked = self.from_frame(pd.concat(frames).drop_duplicates(["user", "item"]))
            return replace(merged, disliked=disliked)
        return merged

    def to_clicks(self, min_rating: float | None = None, min_per_user: int = 5) -> Self:
        """Turn ratings of `min_rating` or more into ones, and keep users with enough of them.

        By default that is the top quarter of the scale: four stars and up, out of five.
        """
        is_guessed = min_rating is None and np.ptp(self.values) > 0
        scale = checked_scale(self.values, drops_strays=min_rating is None)
        rated = self if min_rating is not None else self.select(scale.holds(self.values))
        if min_rating is None:
            min_rating = scale.highest - (scale.highest - scale.lowest) / 4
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
        if self.catalogue is None and self.item_ids.inferred_type != "string":
            raise ValueError("These ratings have no titles. See the titles option of read_ratings.")
        items = self.item_ids.to_frame(name="title") if self.catalogue is None else self.catalogue
        items = items.assign(ratings=self.item_counts).dropna(subset="title")
        items = items.sort_values("ratings", ascending=False, kind="stable")
        return items.loc[matching_titles(items["title"], text)].reset_index()

    def fingerprint(self) -> str:
        """Return a short hash of who rated what and how, the same on every platform."""
        digest = hashlib.sha256(repr((self.user_ids.tolist(), self.item_ids.tolist())).encode())
        for array in (self.matrix.indptr, self.item_indices, self.values):
            digest.update(array.astype("<f8").tobytes())
        return digest.hexdigest()[:12]


def require_ratings(name: str, data: object) -> None:
    """`data` must be `Ratings`, and hold some."""
    if not isinstance(data, Ratings):
        kind = type(data).__name__
        raise TypeError(f"{name} must be Ratings, not {kind}. See Ratings.from_frame.")
    if not len(data):
        raise ValueError(f"{name} holds no ratings.")


def _as_mask(keep: ArrayLike, length: int) -> Mask:
    keep, mask = np.asarray(keep), np.zeros(length, dtype=bool)
    if keep.dtype == bool and keep.shape == mask.shape:
        return keep
    if keep.dtype.kind in "iu" and ((-length <= keep) & (keep < length)).all():
        mask[keep] = True
    if mask.sum() != keep.size:
        raise ValueError(f"Select by {length:,} booleans, or by distinct positions below that.")
    return mask


def _columns(frame: pd.DataFrame, **names: Hashable) -> pd.DataFrame:
    names = {role: name for role, name in names.items() if name is not False}
    for role, name in names.items():
        if list(frame.columns).count(name) != 1:
            raise ValueError(
                f"The frame needs one column {name!r}; it has {list(frame.columns[:12])}. Name it "
                f"with {role}="
                + (", or pass rating=False for clicks." if role == "rating" else ".")
            )
    chosen = frame[list(names.values())].set_axis(list(names), axis="columns")
    return chosen if "rating" in names else chosen[["user", "item"]].assign(rating=1.0)


def _checked_values(frame: pd.DataFrame) -> Floats:
    for name in ("user", "item", "rating"):
        if (empty := frame[name].isna()).any():
            raise ValueError(
                f"Row {empty.idxmax()} has no {name}, of {empty.sum():,} such. See dropna."
            )
    if frame.empty:
        raise ValueError("The frame holds no ratings.")
    values = pd.to_numeric(frame["rating"], errors="coerce").to_numpy(dtype=float)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        rating = str(frame["rating"].iloc[row])
        raise ValueError(f"Row {frame.index[row]}: the rating {rating!r} is not a finite number.")
    return values


def _latest_rows(frame: pd.DataFrame, users: Indices, items: Indices) -> Indices:
    pairs = pd.DataFrame({"user": users, "item": items})
    if "timestamp" in frame:
        repeated = pairs.duplicated(keep=False).to_numpy()
        times = frame["timestamp"].reset_index(drop=True)
        if times.dtype.kind not in "iufM" or times[repeated].isna().any():
            raise ValueError(
                "Some pairs are rated twice, so their timestamps must be numbers or dates, with "
                "none missing. Use pd.to_datetime, or pass timestamp=False to let the last row win."
            )
        pairs = pairs.loc[times.sort_values(kind="stable").index]
    return pairs.drop_duplicates(keep="last").index.to_numpy()


def _catalogue_for(item_ids: pd.Index, catalogue: pd.DataFrame | None) -> pd.DataFrame | None:
    if catalogue is None:
        return None
    if "title" not in catalogue or not catalogue.index.is_unique:
        raise ValueError("The catalogue needs a 'title' column and one row per item id.")
    rows = find_ids(catalogue.index, item_ids)
    texts = catalogue.filter(["title", "genres"]).astype("string")
    return texts.reset_index(drop=True).reindex(rows).set_axis(item_ids)
