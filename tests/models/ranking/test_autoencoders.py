import numpy as np
import pytest
import torch
from scipy.sparse import random_array
from sklearn.metrics import adjusted_rand_score
from torch import distributions as D
from torch.nn.functional import normalize

import autorec_lite as al
from autorec_lite.models.ranking.autoencoder import batch_logits
from autorec_lite.models.ranking.likelihoods import LIKELIHOODS, logistic_loss
from autorec_lite.models.ranking.vae import VAENetwork, vae_loss
from autorec_lite.sparse import from_scipy
from autorec_lite.training import Batch, hardware, seeded


@pytest.fixture
def batch(user_split, monkeypatch):
    """Twelve users' clicks, sparse and dense, and their noise. All arithmetic is float32."""
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)
    matrix = user_split.train.matrix[:12]
    epsilon = torch.randn(12, 4, generator=torch.Generator().manual_seed(0))
    return from_scipy(matrix)[0], torch.tensor(matrix.toarray()).float(), epsilon


def network_for(x, n_clusters):
    with seeded(0):
        return VAENetwork(x.shape[1], 16, 4, n_clusters, input_dropout=0)


def test_the_loss_and_its_gradients_against_torch_distributions(batch):
    cells, x, epsilon = batch
    network = network_for(x, n_clusters=3)
    network.clusters.means.data = epsilon[:3] / 2
    first, _, second = network.encoder
    mu, log_variance = second(torch.tanh(normalize(x) @ first.weight + first.bias)).chunk(2, dim=1)
    q_z, standard = D.Normal(mu, (log_variance / 2).exp()), D.Normal(0.0, 1.0)
    z = q_z.mean + q_z.stddev * epsilon
    q_y = D.Categorical(logits=network.clusters.classifier(z))
    log_prior = D.Normal(network.clusters.means, 1).log_prob(z[:, None]).sum(2)
    # E log q(z) - log p(z | y), with the part that does not involve y taken in closed form.
    kl_z = D.kl_divergence(q_z, standard).sum(1) + standard.log_prob(z).sum(1)
    kl_z = kl_z - (q_y.probs * log_prior).sum(1)
    kl_y = D.kl_divergence(q_y, D.Categorical(torch.ones(3)))
    clicks = D.Multinomial(logits=network.decoder(z), validate_args=False)
    log_likelihood = clicks.log_prob(x) - torch.lgamma(x.sum(1) + 1)
    expected = (0.4 * (kl_z + kl_y) - log_likelihood).mean()
    ours, weights = vae_loss(network, cells, epsilon, 0.4)["loss"], list(network.parameters())
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in (ours, expected)))


def test_one_cluster_at_zero_is_mult_vae(batch):
    cells, x, epsilon = batch
    one, none = (vae_loss(network_for(x, n), cells, epsilon, 0.4) for n in (1, 0))
    torch.testing.assert_close(one, none)


def test_bfloat16_barely_moves_the_gradient(batch, monkeypatch):
    cells, x, epsilon = batch
    network, gradients = network_for(x, 3), []
    for fast in (False, True):
        monkeypatch.setattr(hardware, "has_bfloat16", lambda device, fast=fast: fast)
        parts = torch.autograd.grad(
            vae_loss(network, cells, epsilon, 0.4)["loss"], [*network.parameters()]
        )
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.02 * gradients[0].norm()


def test_the_logistic_loss_is_bernoullis(batch):
    cells, x, _ = batch
    logits = torch.linspace(-4, 4, x.numel()).view_as(x)
    expected = -D.Bernoulli(logits=logits).log_prob(x).sum(1)
    torch.testing.assert_close(logistic_loss(logits, cells), expected)


def test_planted_groups_are_recovered_at_the_defaults():
    clicks = al.synthetic_ratings(600, 150, 15_000, n_groups=3).to_clicks()
    model = al.ClusterVAE(n_clusters=3, progress=False).fit(clicks)
    clusters = model.cluster_probabilities(clicks).idxmax(axis=1)
    assert adjusted_rand_score(clicks.user_ids % 3, clusters) > 0.9
    assert model.cluster_sizes_.tolist() == np.bincount(clusters).tolist()
    assert model.embed(clicks).shape == (clicks.n_users, 200)


@pytest.mark.parametrize(
    ("warm_up", "expected"), [(0, [0.4] * 4), (2, [0.2, 0.4, 0.4, 0.4]), (99, [0.1, 0.2, 0.3, 0.4])]
)
def test_beta_always_reaches_its_value(user_split, warm_up, expected):
    model = al.ClusterVAE(warm_up_epochs=warm_up, epochs=4, hidden=8, latent=2, progress=False)
    assert model.fit(user_split.train).history_["beta"].tolist() == pytest.approx(expected)


def test_cdae_learns_a_vector_per_user_and_sdae_pretrains_its_inner_layers(user_split):
    cdae = al.make_model("cdae", epochs=1, progress=False).fit(user_split.train)
    assert cdae.network_.user_vectors.any(dim=1).sum() == user_split.train.n_users

    def first_loss(**settings):
        sdae = al.make_model("sdae", epochs=1, progress=False, **settings)
        return sdae.fit(user_split.train).history_["loss"][0]

    assert first_loss() < first_loss(pretrain_epochs=0)


def test_the_linear_vaes_loss_against_torch_distributions(batch, user_split):
    cells, x, _ = batch
    model = al.LinearVAE(hidden=4, input_dropout=0, epochs=1, progress=False).fit(user_split.train)
    network = model.network_
    with seeded(1):
        ours = model._loss(Batch(torch.arange(12), cells, torch.ones(len(cells))), 1)["loss"]
    with seeded(1):
        mu = normalize(x) @ network.encoder.weight + network.encoder.bias
        q = D.Normal(mu, (network.log_variance / 2).exp())
        clicks = D.Bernoulli(logits=network.decoder(q.rsample()))
    losses = 0.2 * D.kl_divergence(q, D.Normal(0.0, 1.0)).sum(1) - clicks.log_prob(x).sum(1)
    weights = (user_split.train.user_counts.mean() / x.sum(1)).sqrt()
    torch.testing.assert_close(ours, (weights * losses).mean())


def test_a_user_with_no_known_item_gets_no_cluster(user_split, from_rows):
    model = al.ClusterVAE(hidden=8, latent=4, epochs=1, progress=False).fit(user_split.train)
    with pytest.raises(ValueError, match="'new' clicked no item that the model knows"):
        model.cluster_probabilities(from_rows([("new", -1)]))


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_a_sample_of_the_unclicked_items_estimates_the_whole_loss(likelihood):
    torch.manual_seed(0)
    way_out, hidden = torch.nn.Linear(8, 5000), torch.randn(20, 8)
    way_out.bias.data -= 9
    clicks, _ = from_scipy(random_array((20, 5000), density=0.002, format="csr", rng=0))
    whole, sampled = (batch_logits(way_out, hidden, clicks, n) for n in (None, 500))
    assert sampled[0].shape[1] == len(clicks.columns.unique()) + 500
    torch.testing.assert_close(sampled[0].take(sampled[1].flat), whole[0].take(clicks.flat))
    losses = (LIKELIHOODS[likelihood](*pair) for pair in (sampled, whole))
    torch.testing.assert_close(*losses, rtol=0.01, atol=0)
