from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

import autorec_lite as al
from autorec_lite.models.rating import neighbours
from autorec_lite.models.rating.factorisation import _weighted_norm
from autorec_lite.models.rating.rbm import Machine
from autorec_lite.sparse import from_scipy
from autorec_lite.training import seeded


def test_biases_are_scikit_learns_ridge_regression(ratings):
    frame, mean = ratings.to_frame(), ratings.values.mean()
    features = pd.get_dummies(frame[["user", "item"]].astype(str))
    ridge = Ridge(alpha=7, fit_intercept=False).fit(features, frame["rating"] - mean)
    ours = al.BiasBaseline(penalty=7).fit(ratings).predict(frame["user"], frame["item"])
    np.testing.assert_allclose(ours, (mean + ridge.predict(features)).clip(1, 5), atol=1e-3)


@pytest.mark.parametrize("full_enough", [0, 1], ids=["dense", "sparse"])
def test_neighbours_against_a_plain_loop(split, monkeypatch, full_enough):
    monkeypatch.setattr(neighbours, "FULL_ENOUGH", full_enough)

    def baseline(frame):
        return biases._baseline(*split.train.locate(al.Ratings.from_frame(frame)))

    biases, frame = al.BiasBaseline(penalty=4).fit(split.train), split.train.to_frame()
    residuals = frame.assign(rating=frame["rating"] - baseline(frame))
    residuals = residuals.pivot(index="user", columns="item", values="rating")
    pair = split.test.to_frame().head(1)
    user, item = pair["user"][0], pair["item"][0]
    weights = {}
    for other in residuals.loc[user].dropna().index:
        a, b = residuals[[item, other]].dropna().to_numpy().T
        weights[other] = len(a) and a @ b / np.sqrt((a @ a) * (b @ b)) * len(a) / (len(a) + 10)
    nearest = pd.Series(weights).clip(0).nlargest(3)
    expected = baseline(pair) + nearest @ residuals.loc[user, nearest.index] / (nearest.sum() + 0.2)
    model = al.RatingKNN(neighbours=3, shrinkage=10, damping=0.2).fit(split.train)
    assert model.predict([user], [item]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("full_enough", [0, 1], ids=["dense", "sparse"])
def test_neighbours_of_many_pairs_in_threads_are_those_of_each_alone(
    split, monkeypatch, full_enough
):
    monkeypatch.setattr(neighbours, "FULL_ENOUGH", full_enough)
    model = al.RatingKNN(neighbours=3).fit(split.train)
    pairs = pd.MultiIndex.from_product([split.train.user_ids[:4], split.train.item_ids])
    pairs = pairs.to_frame().sample(frac=1, random_state=0)
    alone = [model.predict([user], [item])[0] for user, item in pairs.to_numpy()]
    monkeypatch.setattr(neighbours, "PAIRS_PER_THREAD", 10)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    np.testing.assert_allclose(model.predict(pairs["user"], pairs["item"]), alone, rtol=1e-6)


@pytest.fixture
def machine():
    with seeded(0):
        machine = Machine(d=2, n_levels=3, hidden=2)
        for weights in machine.parameters():
            torch.nn.init.normal_(weights)
    return machine.requires_grad_(False)


def joint_weights(machine):
    """exp(-energy) of every state, indexed by (first rating, second rating, hidden state)."""
    table = torch.empty(3, 3, 4)
    for a, b, (state, bits) in product(
        range(3), range(3), enumerate(product([0.0, 1.0], repeat=2))
    ):
        h, on = torch.tensor(bits), [a, 3 + b]
        table[a, b, state] = (machine.W[on].sum(0) + machine.hidden_bias) @ h
        table[a, b, state] += machine.visible_bias[on].sum()
    return table.exp()


def test_the_rbms_free_energy_sums_out_its_hidden_units(machine):
    cells, _ = from_scipy(csr_array(np.ones((1, 2))))
    ours = machine.free_energy(cells, torch.tensor([2, 1], dtype=torch.int32))
    assert ours.item() == pytest.approx(-joint_weights(machine)[2, 1].sum().log().item(), abs=1e-5)


def test_the_rbms_gibbs_chain_reaches_its_exact_distribution(machine):
    cells, _ = from_scipy(csr_array(np.ones((20_000, 2))))
    levels = torch.zeros(len(cells), dtype=torch.int32)
    with seeded(0):
        for _ in range(20):
            levels = machine.gibbs_step(cells, levels)
    seen = torch.bincount(3 * levels[::2] + levels[1::2], minlength=9) / 20_000
    exact = joint_weights(machine).sum(2).flatten()
    torch.testing.assert_close(seen, exact / exact.sum(), atol=0.012, rtol=0)


def test_the_factorisations_penalty_by_hand():
    """Rows with 4 ratings and 1 weigh 2 and 1. Dimension 12 weighs 1, and 124 weighs 2."""
    cells, _ = from_scipy(csr_array([[1.0, 1, 1, 1], [0, 1, 0, 0]]))
    vectors = torch.zeros(2, 125)
    vectors[0, 12], vectors[1, 124] = 3, 2
    assert _weighted_norm(vectors, cells).item() == pytest.approx(2 * 9 + 2 * 4)
