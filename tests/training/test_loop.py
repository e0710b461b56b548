import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from autorec_lite.training import Plan, Validation, batches, seeded, train

X = torch.tensor([[1.0, 0], [0, 2], [1, 1], [3, 1]])
Y = torch.tensor([1.0, 3, 2, 6])


def fit_line(validation=None, **plan):
    with seeded(0):
        line = torch.nn.Linear(2, 1)

    def loss(batch, epoch):
        return {"loss": (line(X[batch.rows])[:, 0] - Y[batch.rows]).square().sum()}

    return line, train(line, csr_array(X.numpy()), loss, Plan(progress=False, **plan), validation)


@pytest.mark.parametrize(("optimizer", "epochs"), [("adam", 600), ("lbfgs", 15), ("rprop", 150)])
def test_every_optimiser_finds_the_ridge_solution_with_a_free_bias(optimizer, epochs):
    line, history = fit_line(optimizer=optimizer, epochs=epochs, learning_rate=0.05, penalty=6)
    x, y = X - X.mean(0), Y - Y.mean()
    weights = torch.linalg.solve(x.T @ x + 6 / 2 * torch.eye(2), x.T @ y)
    torch.testing.assert_close(line.weight[0].detach(), weights, atol=2e-3, rtol=0)
    least = (x @ weights - y).square().sum() + 3 * weights.square().sum()
    assert history["loss"].iloc[-1] == pytest.approx(least.item(), rel=1e-3)
    assert history["epoch"].tolist() == list(range(1, epochs + 1))


def test_early_stopping_returns_to_the_best_epoch():
    scores = iter([5, 3, 4, 4, 1])
    line, history = fit_line(Validation("error", lambda: next(scores)), epochs=9, patience=2)
    assert history["kept"].tolist() == [False, True, False, False]
    assert torch.equal(line.weight, fit_line(epochs=2)[0].weight)


def test_batches_hold_every_row_once_in_a_new_order_each_epoch():
    matrix = csr_array(np.arange(1.0, 24).reshape(-1, 1))
    loader = batches(matrix, batch_size=5, seed=1)
    first, second = ([row for batch in loader for row in batch.rows.tolist()] for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(23))
    assert first != second
    assert all(torch.equal(batch.values, batch.rows + 1.0) for batch in loader)


@pytest.mark.parametrize("shape", [(2,), (2, 1, 1)])
def test_weights_of_any_shape_train_under_a_penalty(shape):
    weights = torch.nn.ParameterList([torch.zeros(shape)])

    def loss(batch, epoch):
        return {"loss": (weights[0] - 3).square().sum()}

    train(
        weights, csr_array((1, 1)), loss, Plan(400, learning_rate=0.05, penalty=4, progress=False)
    )
    assert weights[0].flatten().tolist() == pytest.approx(
        [3 if len(shape) == 1 else 1] * 2, abs=0.01
    )
