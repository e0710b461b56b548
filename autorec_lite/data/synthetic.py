"""Seeded, MovieLens-like ratings: a long tail, biases, fashions and planted taste groups."""

import numpy as np
import pandas as pd

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings

GENRES = ("Action", "Comedy", "Drama", "Horror", "Romance", "Sci-Fi", "Western", "Musical")
OWN_GENRE_ODDS = 8  # how much likelier a user is to watch a film of their group's genre
TASTE_DIMENSIONS = 3
FIRST_SECOND, YEAR = 1_000_000_000, 365 * 24 * 3600


def synthetic_ratings(
    n_users: int = 400,
    n_items: int = 240,
    n_ratings: int = 12_000,
    n_groups: int = 3,
    seed: int = 0,
) -> Ratings:
    """Generate ratings of one to five stars. User `u` belongs to the taste group `u % n_groups`.

    A group watches and likes its own genre most. Item ids have gaps, as in MovieLens.
    """
    if not 1 <= n_groups <= min(len(GENRES), n_users):
        raise ValueError(f"n_groups must be from 1 to {len(GENRES)}, and at most n_users.")
    if not 0 < n_ratings <= n_users * n_items / 2:
        raise ValueError("n_ratings must be positive, and at most half of n_users * n_items.")
    random = np.random.default_rng(seed)
    genres = random.integers(n_groups, size=n_items)
    users, items = _who_watches_what(random, n_users, genres, n_groups, n_ratings)
    stars = _stars(random, users, items, in_own_genre=(users + 1) % n_groups == genres[items])
    item_ids = np.sort(random.choice(n_items + n_items // 10, n_items, replace=False)) + 1
    names = np.array(GENRES)[genres]
    titles = [f"Synthetic {name} {item}" for name, item in zip(names, item_ids, strict=True)]
    frame = pd.DataFrame({"user": users + 1, "item": item_ids[items], "rating": stars})
    frame["timestamp"] = _times(random, items, n_items)
    return Ratings.from_frame(frame, pd.DataFrame({"title": titles, "genres": names}, item_ids))


def _who_watches_what(
    random: np.random.Generator, n_users: int, genres: Indices, n_groups: int, n_ratings: int
) -> tuple[Indices, Indices]:
    n_items = len(genres)
    activity, popularity = random.lognormal(0, 0.7, n_users), random.lognormal(0, 1.2, n_items)
    pairs = np.empty(0, dtype=np.int64)
    while len(pairs) < n_ratings:  # a pair drawn twice counts once, so draw until there are enough
        users = random.choice(n_users, n_ratings, p=activity / activity.sum())
        items = np.empty_like(users)
        for group in range(n_groups):
            odds = popularity * np.where(genres == group, OWN_GENRE_ODDS, 1)
            members = (users + 1) % n_groups == group
            items[members] = random.choice(n_items, members.sum(), p=odds / odds.sum())
        pairs = pd.unique(np.concatenate([pairs, users * n_items + items]))
    return np.divmod(pairs[:n_ratings], n_items)


def _times(random: np.random.Generator, items: Indices, n_items: int) -> Indices:
    """Seconds of one year. Half of an item's ratings come around a time of its own."""
    own = random.random(n_items)[items] + random.normal(0, 0.1, len(items))
    shares = np.where(random.random(len(items)) < 0.5, own % 1, random.random(len(items)))
    return FIRST_SECOND + (shares * YEAR).astype(np.int64)


def _stars(
    random: np.random.Generator, users: Indices, items: Indices, in_own_genre: np.ndarray
) -> Floats:
    def trait(owners: Indices, spread: float) -> Floats:
        return random.normal(0, spread, owners.max() + 1)[owners]

    taste = sum(trait(users, 0.55) * trait(items, 0.55) for _ in range(TASTE_DIMENSIONS))
    liking = 2.9 + trait(users, 0.35) + trait(items, 0.45) + 0.9 * in_own_genre + taste
    return np.clip(np.round(random.normal(liking, 0.5)), 1, 5)
