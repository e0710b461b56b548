import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from autorec_lite import sparse


@pytest.fixture(params=["whole", "viewed strips", "copied strips"])
def observed(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(sparse, "ON_AVX2", request.param == "copied strips")
        for name, value in {"STRIP_WIDTH": 2, "CACHED_FLOATS": 0, "STRIP_REUSE": 0}.items():
            monkeypatch.setattr(sparse, name, value)
    mask = np.random.default_rng(0).random((9, 7)) < 0.4
    mask[3], mask[:, 5] = False, False
    return sparse.from_scipy(csr_array(mask.astype(float)))[0], torch.from_numpy(mask)


def random(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


def assert_same_values_and_gradients(ours, dense, inputs):
    upstream = random(*dense.shape)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (ours, dense)))


@pytest.mark.parametrize("width", [1, 4, 5, 6, 11])
def test_sparse_times_dense(observed, width):
    cells, mask = observed
    values, weights = random(len(cells)), random(7, width)
    dense = torch.zeros(mask.shape, dtype=torch.float64).masked_scatter(mask, values) @ weights
    ours = sparse.sparse_times_dense(cells, values, weights)
    assert_same_values_and_gradients(ours, dense, (values, weights))


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_sampled_product(observed, shape):
    cells, mask = observed
    if shape == "wide":
        cells, mask = cells.transposed[0], mask.T
    left, right = random(mask.shape[0], 6), random(mask.shape[1], 6)
    ours = sparse.sampled_product(cells, left, right)
    assert_same_values_and_gradients(ours, (left @ right.T)[mask], (left, right))


def test_gram(observed):
    left = observed[1].numpy() * np.arange(7.0)
    right = left[::-1].copy()
    np.testing.assert_allclose(sparse.gram(csr_array(left), csr_array(right)), left.T @ right)


def test_pairs_may_repeat_and_come_in_any_order():
    rows, columns = np.array([2, 0, 2, 1]), np.array([1, 3, 1, 0])
    cells, places = sparse.from_pairs(rows, columns, (3, 4), torch.device("cpu"))
    assert cells.rows[places].tolist() == rows.tolist()
    assert cells.columns[places].tolist() == columns.tolist()


def test_without_zeros():
    cells, _ = sparse.from_scipy(csr_array([[1.0, 1, 0], [0, 1, 0], [1, 0, 1]]))
    kept, values = sparse.without_zeros(cells, torch.tensor([0.0, -2, 0, 3, 0]))
    assert [part.tolist() for part in (kept.rows, kept.columns, values)] == [
        [0, 2],
        [1, 0],
        [-2, 3],
    ]
