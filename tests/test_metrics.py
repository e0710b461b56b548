from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from implicit.evaluation import mean_average_precision_at_k
from scipy.sparse import csr_matrix
from scipy.stats import entropy
from sklearn import metrics as reference
from sklearn.metrics import label_ranking_average_precision_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from autorec_lite import metrics
from autorec_lite.metrics import mae, ndcg_at, recall_at, rmse


def test_rmse_pools_all_ratings():
    assert rmse([3, 3, 3, 3], [3, 5, 1, 5]) == pytest.approx(1.732, abs=1e-3)


@given(st.lists(st.tuples(st.floats(-10, 10), st.floats(-10, 10)), min_size=1))
def test_errors_agree_with_scikit_learn(pairs):
    actual, predicted = zip(*pairs, strict=True)
    expected = reference.root_mean_squared_error(actual, predicted)
    assert rmse(actual, predicted) == pytest.approx(expected)
    assert mae(actual, predicted) == pytest.approx(reference.mean_absolute_error(actual, predicted))


def test_mismatched_shapes_do_not_broadcast():
    with pytest.raises(ValueError, match="Cannot score"):
        rmse([1, 2], [[1], [2]])


def test_recall_is_capped():
    assert recall_at(2, [[1, 1, 0], [0, 1, 1]], [5, 1]).tolist() == [1, 1]
    assert recall_at(3, [[1, 1, 0]], [5]).tolist() == [2 / 3]


def test_ndcg_by_hand():
    assert ndcg_at(3, [[1, 0, 1]], [2])[0] == pytest.approx(1.5 / (1 + 1 / np.log2(3)))


@given(st.lists(st.booleans(), min_size=2, max_size=30).filter(any), st.integers(1, 100))
def test_ndcg_agrees_with_scikit_learn(hits, k):
    expected = reference.ndcg_score([hits], [-np.arange(len(hits))], k=k)
    assert ndcg_at(k, [hits[:k]], [sum(hits)])[0] == pytest.approx(expected)


HITS, N_TARGETS = np.array([[0, 1, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]], bool), [5, 1, 1]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (metrics.precision_at, [2 / 3, 0, 1 / 3]),
        (metrics.hit_rate_at, [1, 0, 1]),
        (metrics.uncapped_recall_at, [2 / 5, 0, 1]),
        (metrics.map_at, [(1 / 2 + 2 / 3) / 3, 0, 1]),
        (metrics.mrr_at, [1 / 2, 0, 1]),
    ],
)
def test_list_metrics_by_hand(metric, expected):
    np.testing.assert_allclose(metric(3, HITS, N_TARGETS), expected)


def test_coverage_and_novelty_by_hand():
    lists, shares = [[0, 1, 3], [1, -1, -1]], [1 / 2, 1 / 8, 1 / 4, 1]
    assert metrics.coverage_at(2, lists, shares) == 2 / 4
    np.testing.assert_allclose(metrics.novelty_at(2, lists, shares), [(1 + 3) / 2, 3])


@pytest.mark.parametrize("seed", range(3))
def test_list_metrics_against_other_libraries(seed):
    random, k = np.random.default_rng(seed), 5
    truth, scores = random.random((40, 30)) < 0.2, random.random((40, 30)) ** np.arange(1, 31)
    truth[:, 7] = True
    lists = np.argsort(-scores, axis=1)[:, :k]
    listed = MultiLabelBinarizer(classes=range(30)).fit_transform(lists)
    given = k, np.take_along_axis(truth, lists, axis=1), truth.sum(axis=1)
    precision, recall, *_ = precision_recall_fscore_support(truth.T, listed.T)
    np.testing.assert_allclose(metrics.precision_at(*given), precision)
    np.testing.assert_allclose(metrics.uncapped_recall_at(*given), recall)
    np.testing.assert_allclose(metrics.hit_rate_at(*given), precision > 0)
    for hits, score, mrr in zip(truth & listed, scores, metrics.mrr_at(*given), strict=True):
        first = [(score == (score * hits).max()).astype(int)]
        assert mrr == pytest.approx(
            hits.any() * label_ranking_average_precision_score(first, [score])
        )
    model = SimpleNamespace(recommend=lambda users, *_, **__: (lists[users].astype("i"), None))
    theirs = mean_average_precision_at_k(
        model, csr_matrix(truth.shape), csr_matrix(truth), k, False
    )
    assert metrics.map_at(*given).mean() == pytest.approx(theirs)
    shares = random.dirichlet(np.ones(30))
    cross_entropy = [entropy(row, base=2) + entropy(row, shares, base=2) for row in listed]
    np.testing.assert_allclose(metrics.novelty_at(k, lists, shares), cross_entropy)
    assert (
        metrics.coverage_at(k, lists, shares) == len(MultiLabelBinarizer().fit(lists).classes_) / 30
    )
