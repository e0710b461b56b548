import numpy as np
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.metrics.pairwise import cosine_similarity
from threadpoolctl import threadpool_limits

import autorec_lite as al
from autorec_lite.models.ranking import elastic_net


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


def test_slim_by_hand_beside_an_item_that_nobody_clicked():
    G = np.array([[4, 3, 0], [3, 5, 0], [0, 0, 0]], dtype=np.float32)
    others, weights = elastic_net.regress(G, 0, l1=1.0, l2=0.0, candidates=9)
    assert dict(zip(others, weights, strict=True)) == {1: pytest.approx((3 - 1) / 5)}
    assert not len(elastic_net.regress(G, 2, l1=1.0, l2=0.0, candidates=9)[0])


def test_item_knn_keeps_the_largest_cosines(clicks):
    train, X, item = clicks
    cosines = cosine_similarity(X.T)[item] * (np.arange(X.shape[1]) != item)
    ours = al.ItemKNN(neighbours=5, shrinkage=0).fit(train).weights_.toarray()[:, item]
    np.testing.assert_allclose(ours, cosines * (cosines >= np.sort(cosines)[-5]), atol=1e-6)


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
