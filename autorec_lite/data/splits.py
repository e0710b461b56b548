"""The random protocols: hold out ratings (AutoRec), whole users (the VAEs) or whole items."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from autorec_lite.data.ratings import Mask, Ratings, require_ratings

MAX_HELD_OUT_USERS = 10_000
MIN_CLICKS_FOR_TARGETS = 5
TARGET_SHARE = 0.2
AT_RANDOM = "A random split drops them, or training would know the future. See split_by_time."


@dataclass(frozen=True)
class RatingSplit:
    """Three sets of ratings that share their ids and no (user, item) pair."""

    train: Ratings
    validation: Ratings
    test: Ratings


@dataclass(frozen=True)
class HeldOutUsers:
    """A model is given each user's `history`, and must find their `targets`.

    What `to_clicks` left out of the history for a low rating is kept out of the lists too.
    """

    history: Ratings
    targets: Ratings
    period: Ratings | None = None  # after a split by time: all its clicks, newcomers' too
    among: pd.Index | None = None  # the only items that may be listed

    def __post_init__(self) -> None:
        require_clicks(self.history)
        require_clicks(self.targets)

    def fingerprint(self) -> str:
        return self.history.fingerprint() + self.targets.fingerprint()


@dataclass(frozen=True)
class UserSplit:
    """Three sets of users. All share the catalogue: the items of the training users."""

    train: Ratings
    validation: HeldOutUsers
    test: HeldOutUsers


@dataclass(frozen=True)
class ItemSplit:
    """The same users, and two sets of items."""

    train: Ratings
    test: HeldOutUsers


def split_ratings(
    ratings: Ratings, seed: int = 0, test: float = 0.1, validation: float = 0.1
) -> RatingSplit:
    """Hold out a random share of the ratings for `test`, and a share of the rest for `validation`.

    The test ratings depend on `seed` and `test` alone, so `validation=0` returns the same test
    set beside all the other ratings.
    """
    require_ratings("ratings", ratings)
    n_test = count_of(len(ratings), test, "test")
    n_held_out = n_test + count_of(len(ratings) - n_test, validation, "validation")
    if n_held_out >= len(ratings):
        raise ValueError(f"Splitting {len(ratings)} rating(s) leaves none to train on.")
    place = np.random.default_rng(seed).permutation(len(ratings))
    return _by_rating(ratings, (place >= n_test) & (place < n_held_out), place < n_test)


def split_users(
    clicks: Ratings, seed: int = 0, test: float = 0.1, validation: float = 0.1
) -> UserSplit:
    """Hold out a share of the users, at most 10,000, for `test` and for `validation`.

    This is the protocol of Liang et al. (2018). A held-out user with five or more clicks in the
    catalogue gives a fifth of them, rounded down, as targets. Their users are `seed=98765`.
    """
    require_clicks(clicks)
    n_test = min(count_of(clicks.n_users, test, "test"), MAX_HELD_OUT_USERS)
    n_validation = min(count_of(clicks.n_users, validation, "validation"), MAX_HELD_OUT_USERS)
    n_train = clicks.n_users - n_validation - n_test
    if n_train < 1:
        raise ValueError(f"Splitting {clicks.n_users} user(s) leaves none to train on.")
    place = np.argsort(np.random.RandomState(seed).permutation(clicks.n_users))
    in_test = place >= n_train + n_validation
    return _by_user(clicks, (place >= n_train) & ~in_test, in_test, seed)


def split_items(clicks: Ratings, seed: int = 0, test: float = 0.2) -> ItemSplit:
    """Hold out a share of the items whole, to be ranked among themselves for each user.

    They stay in the sheet. Only a model that reads it, such as `hybrid`, can rank them.
    """
    require_clicks(clicks)
    place = np.random.default_rng(seed).permutation(clicks.n_items)
    is_new, clicks = place < count_of(clicks.n_items, test, "test"), clicks.without_times(AT_RANDOM)
    if is_new.all() or not is_new.any():
        raise ValueError(f"test={test} must leave items on both sides, of {clicks.n_items:,}.")
    clicks = clicks.select_users(clicks.select_items(~is_new).user_counts > 0)
    train, targets = (
        clicks.select_items(~is_new),
        clicks.select_items(is_new),
    )
    return ItemSplit(train, HeldOutUsers(train, targets, among=targets.item_ids))


def folds(data: Ratings, n: int = 5, seed: int = 0) -> list[Any]:
    """Return n random splits that test every rating once or, for clicks, every user.

    Their `validation` is empty, so `fit(split.train)` holds out its own.
    """
    require_ratings("data", data)
    by_user = data.are_clicks
    size = data.n_users if by_user else len(data)
    if not isinstance(n, Integral) or not 2 <= n <= size:
        raise ValueError(f"n must be a whole number from 2 to {size:,}, not {n!r}.")
    fold, nothing = np.random.default_rng(seed).permutation(size) % n, np.zeros(size, dtype=bool)
    if by_user:
        return [_by_user(data, nothing, fold == at, seed) for at in range(n)]
    return [_by_rating(data, nothing, fold == at) for at in range(n)]


def _by_rating(ratings: Ratings, in_validation: Mask, in_test: Mask) -> RatingSplit:
    parts = ~(in_validation | in_test), in_validation, in_test
    return RatingSplit(*map(ratings.without_times(AT_RANDOM).select, parts))


def _by_user(clicks: Ratings, in_validation: Mask, in_test: Mask, seed: int) -> UserSplit:
    clicks, in_train = clicks.without_times(AT_RANDOM), ~(in_validation | in_test)
    clicks = clicks.select_items(clicks.select_users(in_train).item_counts > 0)
    as_in_the_papers = replace(clicks, disliked=None)  # which rank a user's low ratings too
    held_out = (as_in_the_papers.select_users(part) for part in (in_validation, in_test))
    return UserSplit(clicks.select_users(in_train), *(_hide_targets(p, seed) for p in held_out))


def require_clicks(clicks: Ratings) -> None:
    """Refuse star ratings, which would otherwise count a one-star film as a favourite."""
    if not isinstance(clicks, Ratings):
        require_ratings("clicks", clicks)
    if not clicks.are_clicks:
        raise ValueError(
            "Ranking needs clicks, not ratings. Call .to_clicks(min_rating=...) first."
        )


def count_of(total: int, share: float, name: str) -> int:
    if not 0 <= share < 1:
        raise ValueError(f"{name} must be a share from 0 up to 1, not {share}.")
    return max(round(total * share), 1) if share else 0


def _hide_targets(clicks: Ratings, seed: int) -> HeldOutUsers:
    random = np.random.RandomState(seed)
    is_target: Mask = np.zeros(len(clicks), dtype=bool)
    for start, count in zip(clicks.matrix.indptr[:-1], clicks.user_counts, strict=True):
        if count >= MIN_CLICKS_FOR_TARGETS:
            is_target[start + random.choice(count, int(TARGET_SHARE * count), replace=False)] = True
    return HeldOutUsers(history=clicks.select(~is_target), targets=clicks.select(is_target))
