import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.metrics.pairwise import cosine_similarity
from threadpoolctl import threadpool_limits

import autorec_lite as al
from autorec_lite.models.ranking import ease, elastic_net


@pytest.fixture
def clicks(user_split):
    """The training clicks, their matrix, and the most clicked item."""
    train = user_split.train
    return train, train.matrix.toarray(), train.item_counts.argmax()


def regression(solver, X, item):
    return np.insert(solver.fit(np.delete(X, item, axis=1), X[:, item]).coef_, item, 0)


def test_ease_is_a_ridge_regression_on_the_other_items(clicks):
    train, X, item = clicks
    expected = regression(Ridge(alpha=30, fit_intercept=False), X, item)
    np.testing.assert_allclose(
        al.EASE(penalty=30).fit(train).weights_[:, item], expected, atol=1e-5
    )


def test_ease_on_the_users_side_gives_the_same_scores(clicks):
    train, X, _ = clicks
    model = al.EASE(penalty=30).fit(train.select_users(np.arange(100)))
    P = np.linalg.inv(X[:100].T @ X[:100] + 30 * np.eye(X.shape[1]))
    B = np.eye(len(P)) - P / P.diagonal()
    assert model.inverse_.shape == (100, 100)
    np.testing.assert_allclose(model._score(train.matrix[90:110]), X[90:110] @ B, atol=1e-5)


@pytest.mark.parametrize("n_users", [100, 250])
def test_every_setting_of_ease_on_both_sides_against_a_weighted_ridge(clicks, n_users):
    train, X, item = clicks[0].select_users(np.arange(n_users)), clicks[1][:n_users], clicks[2]
    model = al.EASE(penalty=9, penalty_per_click=0.5, balance=0.5, discount=0.2).fit(train)
    stretch, weights = np.sqrt(9 + 0.5 * X.sum(axis=0)), (X.sum(axis=1) / X.sum(axis=1).mean())
    inputs = np.delete(X / stretch, item, axis=1)
    ridge = Ridge(alpha=1, fit_intercept=False).fit(inputs, X[:, item], weights**-0.5)
    expected = ridge.predict(inputs) * X[:, item].sum() ** -0.2
    assert (model.weights_ is None) == (n_users == 100)
    for scores in (model._score(train.matrix), model._score_users(np.arange(n_users))):
        np.testing.assert_allclose(scores[:, item], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["ease", "slim", "item-knn", "wmf"])
def test_a_default_chooses_its_settings_and_then_learns_from_everyone(name, user_split):
    tuned = al.make_model(name, progress=False).fit(user_split.train)
    given = al.make_model(name, progress=False, **tuned.chosen_).fit(user_split.train)
    assert len(tuned.trials_) > 2
    assert given.trials_.empty
    assert tuned.recommend_many().equals(given.recommend_many())


def test_a_large_ease_is_inverted_once_to_tune_and_once_to_finish(user_split, monkeypatch):
    calls, invert = [], ease.ridge_inverse
    monkeypatch.setattr(ease, "LARGEST_SEARCHED", 10)
    monkeypatch.setattr(ease, "ridge_inverse", lambda *given: calls.append(1) or invert(*given))
    model = al.EASE().fit(user_split.train)
    assert (len(calls), list(model.chosen_)) == (2, ["discount"])
    assert model.trials_["validation_ndcg@100"].nunique() >= 3


def test_slim_is_the_same_through_users_as_through_pairs(clicks, monkeypatch):
    def weights(pairs_per_click):
        monkeypatch.setattr(elastic_net, "PAIRS_PER_CLICK", pairs_per_click)
        return al.SLIM(l2=20, progress=False).fit(clicks[0]).weights_.toarray()

    monkeypatch.setattr(elastic_net, "NEWCOMERS", 20)
    np.testing.assert_allclose(weights(0), weights(10**6), atol=1e-4)


def test_slim_is_an_elastic_net_on_the_other_items(clicks):
    train, X, item = clicks
    solver = ElasticNet(22 / len(X), l1_ratio=2 / 22, positive=True, fit_intercept=False, tol=1e-8)
    ours = al.SLIM(l1=2, l2=20, progress=False).fit(train).weights_.toarray()[:, item]
    np.testing.assert_allclose(ours, regression(solver, X, item), atol=1e-3)


@pytest.mark.parametrize(("l1", "l2"), [(0.5, 250), (0.1, 1), (3, 0)])
def test_slim_reaches_the_least_loss_when_few_items_join_each_round(clicks, monkeypatch, l1, l2):
    train, X, _ = clicks
    monkeypatch.setattr(elastic_net, "NEWCOMERS", 3)
    B = al.SLIM(l1=l1, l2=l2, progress=False).fit(train).weights_.toarray()
    assert B.min() == 0
    assert not B.diagonal().any()
    solver = ElasticNet(
        (l1 + l2) / len(X), l1_ratio=l1 / (l1 + l2), positive=True, fit_intercept=False, tol=1e-6
    )

    def loss(item, b):
        return np.square(X[:, item] - X @ b).sum() / 2 + l1 * b.sum() + l2 * b @ b / 2

    for item in range(0, X.shape[1], 10):
        least = loss(item, regression(solver, X, item))
        assert loss(item, B[:, item]) == pytest.approx(least, rel=1e-4)


def test_slim_tries_no_more_than_its_candidates(clicks):
    weights = al.SLIM(candidates=4, progress=False).fit(clicks[0]).weights_
    assert np.diff(weights.tocsc().indptr).max() == 4


def test_slim_by_hand_beside_an_item_that_nobody_clicked(from_rows):
    rows = [(user, "a") for user in range(4)] + [(user, "b") for user in range(1, 6)] + [(0, "c")]
    clicks = from_rows(rows)
    B = al.SLIM(l1=1, l2=0).fit(clicks.select(clicks.item_indices < 2)).weights_.toarray()
    np.testing.assert_allclose(B, [[0, (3 - 1) / 4, 0], [(3 - 1) / 5, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("full_enough", [0.3, 2])
def test_slim_is_the_same_however_its_rows_are_kept(clicks, monkeypatch, full_enough):
    monkeypatch.setattr(elastic_net, "FULL_ENOUGH", 0)
    whole = al.SLIM(l2=20, progress=False).fit(clicks[0]).weights_.toarray()
    monkeypatch.setattr(elastic_net, "FULL_ENOUGH", full_enough)
    listed = al.SLIM(l2=20, progress=False).fit(clicks[0]).weights_.toarray()
    np.testing.assert_allclose(listed, whole, atol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_a_wide_catalogue_needs_no_table_of_item_pairs():
    script = """
import autorec_lite as al
ratings = al.synthetic_ratings(3000, 200_000, 60_000)
assert 4 * ratings.n_items**2 > 4e9
for model in al.EASE(penalty=9), al.ItemKNN(neighbours=9, shrinkage=9), al.SLIM(l2=9):
    model.fit(ratings.to_clicks(1, 1)).recommend(user=1)
al.RatingKNN().fit(ratings).recommend(user=1)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 1_000_000


def test_item_knn_keeps_the_largest_cosines(clicks):
    train, X, item = clicks
    cosines = cosine_similarity(X.T)[item] * (np.arange(X.shape[1]) != item)
    ours = al.ItemKNN(neighbours=5, shrinkage=0).fit(train).weights_.toarray()[:, item]
    np.testing.assert_allclose(ours, cosines * (cosines >= np.sort(cosines)[-5]), atol=1e-6)


def test_averaged_neighbours_match_a_case_worked_by_hand():
    frame = pd.DataFrame({"user": [1, 1, 2, 2, 3, 4], "item": list("abacac")})
    train = al.Ratings.from_frame(frame, rating=False)
    model = al.ItemKNN(neighbours=2, shrinkage=0, average=True).fit(train)
    # The means are 3/4, 1/4 and 1/2. a's cosines with b and c are in the ratio of √2 to 1.
    a = 3 / 4 + (2**0.5 * (1 - 1 / 4) + (0 - 1 / 2)) / (2**0.5 + 1)
    scores = model.recommend(["b"]).set_index("item")["score"]
    assert scores.to_dict() == pytest.approx({"a": a, "c": 1 / 2 + (0 - 3 / 4)})


def test_wmf_folds_users_in_as_implicit_does(clicks):
    train, X, _ = clicks
    model = al.WMF(rank=8, penalty=5, confidence=4).fit(train)
    with threadpool_limits(1, "blas"):
        solver = AlternatingLeastSquares(8, 5, alpha=4)
    solver.item_factors = model.item_factors_
    expected = solver.recalculate_user(0, csr_matrix(X[:1])) @ model.item_factors_.T
    np.testing.assert_allclose(model._score(train.matrix[:1])[0], expected, atol=1e-4)


def test_wmf_reaches_the_loss_that_implicit_does(clicks):
    train, X, _ = clicks

    def loss(Q):
        model.item_factors_ = Q
        model._forget_cached()
        scores = model._score(train.matrix)
        P = scores @ np.linalg.pinv(Q.T)
        return ((1 + 3 * X) * (X - scores) ** 2).sum() + 5 * ((P**2).sum() + (Q**2).sum())

    model = al.WMF(rank=8, penalty=5, confidence=4, sweeps=60).fit(train)
    with threadpool_limits(1, "blas"):
        solver = AlternatingLeastSquares(8, 5, 4, iterations=60, num_threads=1, random_state=0)
        solver.fit(csr_matrix(X), show_progress=False)
    assert loss(model.item_factors_) == pytest.approx(loss(solver.item_factors), rel=2e-3)


def test_default_wmf_beats_popularity_on_a_tiny_file():
    split = al.split_users(al.synthetic_ratings(100, 80, 2000).to_clicks(), test=0.5, validation=0)
    models = {name: al.make_model(name).fit(split.train) for name in ("popularity", "wmf")}
    assert al.compare(models, split.test).loc["wmf", "95% low"] > 0
