"""A rating as the overall mean, plus how generous the user is, plus how well liked the item is."""

import numpy as np

from autorec_lite.data.ratings import Floats, Ratings

BIAS_PENALTY = 4.0  # about the variance of a rating's noise over the variance of the biases
SWEEPS = 20


def fit_biases(ratings: Ratings, penalty: float) -> tuple[float, Floats, Floats]:
    """Return the mean and the user and item biases, by alternating ridge regressions."""
    users, items = ratings.user_indices, ratings.item_indices
    mean = float(ratings.values.mean())
    residuals = ratings.values - mean
    user_weights = np.maximum(ratings.user_counts, 1) + penalty
    item_weights = np.maximum(ratings.item_counts, 1) + penalty
    user_sums = np.bincount(users, residuals, ratings.n_users)
    item_sums = np.bincount(items, residuals, ratings.n_items)
    observed = ratings.with_values(np.ones(len(ratings))).matrix
    user_biases = np.zeros(ratings.n_users)
    for _ in range(SWEEPS):
        item_biases = (item_sums - observed.T @ user_biases) / item_weights
        user_biases = (user_sums - observed @ item_biases) / user_weights
    return mean, user_biases, item_biases
