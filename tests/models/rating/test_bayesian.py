import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

import autorec_lite as al
from autorec_lite.models.rating.gibbs import Side, gaussian, with_precision
from autorec_lite.training import seeded

PRECISION = torch.tensor([[2.0, 1.0], [1.0, 1.0]])
COVARIANCE = torch.tensor([[1.0, -1.0], [-1.0, 2.0]])


def test_draws_have_the_mean_and_covariance_worked_by_hand():
    with seeded(0):
        means, draws = gaussian(
            PRECISION.expand(50_000, 2, 2), torch.tensor([[3.0, 1]]).expand(50_000, 2)
        )
        centred = with_precision(PRECISION, 50_000)
    torch.testing.assert_close(means[0], torch.tensor([2.0, -1.0]))
    for sample in (draws - means, centred):
        torch.testing.assert_close(sample.T @ sample / 50_000, COVARIANCE, atol=0.04, rtol=0)


def test_a_vectors_expectation_is_a_ridge_regression(ratings, monkeypatch):
    with seeded(0):
        users, items = (Side(m, 2, 0, 0) for m in (ratings.matrix, ratings.matrix.T.tocsr()))
        prior = torch.zeros(ratings.n_users, 3), 5 * torch.eye(3)
        monkeypatch.setattr(users, "draw_prior", lambda: prior)
        users.draw_vectors(items, torch.tensor(2.0))
    rated = ratings.matrix[[7]]
    biases, *tastes = items.vectors[rated.indices].numpy().T
    X, y = np.column_stack([np.ones(rated.nnz), *tastes]), rated.data - biases
    expected = np.linalg.solve(2 * X.T @ X + 5 * np.eye(3), 2 * X.T @ y)
    np.testing.assert_allclose(users.expected[7], expected, atol=1e-4)


def test_the_chain_finds_the_planted_noise():
    random = np.random.default_rng(0)
    R = random.normal(size=(150, 2)) @ random.normal(size=(2, 100)) + random.normal(
        0, 0.5, (150, 100)
    )
    matrix = csr_array(R * (random.random(R.shape) < 0.4))
    with seeded(0):
        users, items = Side(matrix, 4, 8, 0), Side(matrix.T.tocsr(), 4, 8, 0)
        for _ in range(60):
            precision = users.draw_noise_precision(items)
            users.draw_vectors(items, precision)
            items.draw_vectors(users, precision)
    assert precision**-0.5 == pytest.approx(0.5, abs=0.025)


def test_what_someone_rated_tells_the_prior_what_they_think():
    """Users of the first 20 items love item 99, and the others hate it. All else is a 3."""
    random = np.random.default_rng(0)
    rows = [(u, 20 * (u % 2) + i, 3) for u in range(300) for i in random.choice(20, 12, False)]
    rows += [(u, 99, 1 + 4 * (u % 2 == 0)) for u in range(200)]
    ratings = al.Ratings.from_frame(pd.DataFrame(rows, columns=["user", "item", "rating"]))

    def gap(patterns):
        model = al.BayesianMF(rank=2, patterns=patterns, progress=False).fit(ratings)
        predicted = model.predict(range(200, 300), [99] * 100)
        return predicted[::2].mean() - predicted[1::2].mean()

    assert gap(4) > 3 > 1 > gap(0)
