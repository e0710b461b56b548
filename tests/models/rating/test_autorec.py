from itertools import product

import numpy as np
import pytest
import torch

import autorec_lite as al
from autorec_lite.models.rating.autorec_network import AutoRecNetwork, initialise, squared_error
from autorec_lite.sparse import from_scipy
from autorec_lite.training import l2_penalty, seeded

G = {"identity": lambda x: x, "sigmoid": torch.sigmoid, "relu": torch.relu, "tanh": torch.tanh}
F = G | {"sigmoid": lambda x: 1 + 4 * x.sigmoid(), "tanh": lambda x: 3 + 2 * x.tanh()}


def test_the_loss_by_hand_and_no_gradient_from_empty_cells(from_rows):
    rated = from_rows([(0, 0, 5), (0, 1, 3), (1, 0, 4), (2, 1, 0), (2, 2, 9)])
    cells, r = from_scipy(rated.select(rated.values != 9).matrix)
    network = AutoRecNetwork(3, [1])
    network.V.data.fill_(0)  # so the hidden unit is 1/2, and every output is 2
    network.W.data.fill_(4)
    error = squared_error(network, cells, r)
    error.backward()
    assert error.item() == 3**2 + 1**2 + 2**2 + 2**2
    assert network.b.grad.tolist() == [-10, 2, 0]
    assert network.W.grad[2] == network.V.grad[2] == 0
    assert l2_penalty(network, 10).item() == 10 / 2 * 3 * 4**2


@pytest.mark.parametrize(("f", "g", "hidden"), list(product(F, G, [(6,), (6, 3, 5)])))
def test_loss_and_gradients_equal_the_dense_ones(ratings, f, g, hidden):
    with seeded(0):
        network = AutoRecNetwork(ratings.n_items, hidden, f, g).double()
        initialise(network, 0.1)
    R = torch.from_numpy(ratings.matrix.toarray())
    code = G[g](R @ network.V + network.mu)
    for layer in network.inner:
        code = G[g](layer[0](code))
    dense = ((F[f](code @ network.W.T + network.b) - R) * (R > 0)).square().sum()
    cells, r = from_scipy(ratings.matrix)
    ours = squared_error(network, cells, r.double())
    torch.testing.assert_close(ours, dense)
    weights = list(network.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in (ours, dense)))


def test_by_user_is_by_item_on_the_transpose(split):
    frame = split.train.to_frame()
    swapped = al.Ratings.from_frame(frame.rename(columns={"user": "item", "item": "user"}))
    settings = {"hidden": 8, "epochs": 5, "baseline": False, "progress": False, "device": "cpu"}
    by_user = al.AutoRec(by="user", **settings).fit(al.Ratings.from_frame(frame))
    by_item = al.AutoRec(by="item", **settings).fit(swapped)
    expected = by_item.predict(frame["item"], frame["user"])
    np.testing.assert_allclose(by_user.predict(frame["user"], frame["item"]), expected)


def test_lambda_means_the_same_at_any_batch_size(ratings):
    def first_loss(batch_size):
        settings = {"epochs": 1, "learning_rate": 0, "input_dropout": 0, "progress": False}
        return al.AutoRec(batch_size=batch_size, **settings).fit(ratings).history_["loss"][0]

    assert first_loss(20) == pytest.approx(first_loss(None), rel=1e-4)


def test_pretraining_gives_a_deep_network_a_head_start(ratings):
    def first_loss(**settings):
        deep = {"hidden": (32, 16, 32), "penalty": 1, "epochs": 1, "progress": False}
        return al.make_model("autorec-paper", **deep | settings).fit(ratings).history_["loss"][0]

    assert first_loss(pretrain_epochs=40) < first_loss() / 1.1
    with pytest.raises(ValueError, match="mirrored"):
        first_loss(hidden=(32, 16), pretrain_epochs=1)


def test_reconstruct_is_predict_for_the_training_ratings_without_clipping(ratings):
    model, frame = al.make_model("blog-formula", epochs=3).fit(ratings), ratings.to_frame()
    copied = model.reconstruct(ratings)
    assert copied.max() > 5
    np.testing.assert_allclose(copied.clip(1, 5), model.predict(frame["user"], frame["item"]))
