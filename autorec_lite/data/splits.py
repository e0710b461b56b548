"""The two protocols: hold out ratings (AutoRec), or hold out whole users (the VAEs)."""

from dataclasses import dataclass

import numpy as np

from autorec_lite.data.ratings import Mask, Ratings, require_ratings

MAX_HELD_OUT_USERS = 10_000
MIN_CLICKS_FOR_TARGETS = 5
TARGET_SHARE = 0.2


@dataclass(frozen=True)
class RatingSplit:
    """Three sets of ratings that share their ids and no (user, item) pair."""

    train: Ratings
    validation: Ratings
    test: Ratings


@dataclass(frozen=True)
class HeldOutUsers:
    """Users unseen in training. A model is given `history` and must find `targets`."""

    history: Ratings
    targets: Ratings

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


def split_ratings(
    ratings: Ratings, seed: int = 0, test: float = 0.1, validation: float = 0.1
) -> RatingSplit:
    """Hold out a random share of the ratings for `test`, and a share of the rest for `validation`.

    The test ratings depend on `seed` and `test` alone, so `validation=0` returns the same test
    set beside all the other ratings.
    """
    require_ratings("ratings", ratings)
    n_test = _count(len(ratings), test, "test")
    n_held_out = n_test + _count(len(ratings) - n_test, validation, "validation")
    if n_held_out >= len(ratings):
        raise ValueError(f"Splitting {len(ratings)} rating(s) leaves none to train on.")
    place = np.random.default_rng(seed).permutation(len(ratings))
    return RatingSplit(
        train=ratings.select(place >= n_held_out),
        validation=ratings.select((place >= n_test) & (place < n_held_out)),
        test=ratings.select(place < n_test),
    )


def split_users(
    clicks: Ratings, seed: int = 0, test: float = 0.1, validation: float = 0.1
) -> UserSplit:
    """Hold out a share of the users, at most 10,000, for `test` and for `validation`.

    This is the protocol of Liang et al. (2018). A held-out user with five or more clicks in the
    catalogue gives a fifth of them, rounded down, as targets. Their users are `seed=98765`.
    """
    require_clicks(clicks)
    n_test = min(_count(clicks.n_users, test, "test"), MAX_HELD_OUT_USERS)
    n_validation = min(_count(clicks.n_users, validation, "validation"), MAX_HELD_OUT_USERS)
    n_train = clicks.n_users - n_validation - n_test
    if n_train < 1:
        raise ValueError(f"Splitting {clicks.n_users} user(s) leaves none to train on.")
    place = np.argsort(np.random.RandomState(seed).permutation(clicks.n_users))
    clicks = clicks.select_items(clicks.select_users(place < n_train).item_counts > 0)
    in_test = place >= n_train + n_validation
    return UserSplit(
        train=clicks.select_users(place < n_train),
        validation=_hide_targets(clicks.select_users((place >= n_train) & ~in_test), seed),
        test=_hide_targets(clicks.select_users(in_test), seed),
    )


def require_clicks(clicks: Ratings) -> None:
    """Refuse star ratings, which would otherwise count a one-star film as a favourite."""
    if not isinstance(clicks, Ratings):
        require_ratings("clicks", clicks)
    if (clicks.values != 1).any():
        raise ValueError(
            "Ranking needs clicks, not ratings. Call .to_clicks(min_rating=...) first."
        )


def _count(total: int, share: float, name: str) -> int:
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
