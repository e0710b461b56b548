import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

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
