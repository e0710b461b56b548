"""A VAE with no hidden layers, whose outputs are click probabilities."""

from typing import Annotated

import torch
from scipy.sparse import csr_array
from scipy.special import expit
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.ranking import autoencoder
from autorec_lite.models.ranking.autoencoder import ClickLayer, batch_logits, linear
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.likelihoods import LIKELIHOODS, Likelihood
from autorec_lite.models.ranking.prior import Beta, Clusters, NumberOfClusters, divergences
from autorec_lite.models.settings import AMOUNT, COUNT
from autorec_lite.models.tuning import doublings
from autorec_lite.sparse import Cells
from autorec_lite.training import Batch, Terms, Validation, fast_precision

FIRST_LOG_VARIANCE = -2.0


class LinearVAENetwork(nn.Module):
    """mu = V x + a and logits = W z + b. Every user has the same sigma."""

    def __init__(self, n_items: int, latent: int, n_clusters: int, input_dropout: float) -> None:
        super().__init__()
        self.encoder = ClickLayer(n_items, latent, input_dropout)
        self.log_variance = nn.Parameter(torch.full((latent,), FIRST_LOG_VARIANCE))
        self.decoder = linear(latent, n_items)
        self.clusters = Clusters(latent, n_clusters) if n_clusters else None

    def forward(self, clicks: Cells) -> Tensor:
        return self.decoder(self.encoder(clicks))


class LinearVAE(RankingModel, saves={"network": "network_"}):
    """The clustering VAE after chapter 11's changes: linear, with a logistic likelihood."""

    hidden: Annotated[int, COUNT, "the length of z."] = 200
    input_dropout: autoencoder.InputDropout = 0.3
    likelihood: Likelihood = "logistic"
    beta: Beta = 0.2
    n_clusters: NumberOfClusters = 0
    penalty: Annotated[
        float | None,
        AMOUNT,
        "lambda, on the weights, against the sum of all users' losses. None: chosen on validation, "
        "starting from the root of their number over 14.",
    ] = None
    balance: Annotated[float, AMOUNT, "a user's loss is divided by their clicks to this power."] = (
        0.5
    )
    one_cycle: neural.OneCycle = True
    epochs: Annotated[neural.Epochs, "None: 30."] = None
    patience: neural.Patience = None
    learning_rate: neural.LearningRate = 1e-2
    batch_size: autoencoder.UsersPerStep = None
    negatives: autoencoder.Negatives = 2048
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        penalty = (self.penalty or 0) / clicks.n_users
        plan = autoencoder.plan_for_clicks(self, 30, one_cycle=self.one_cycle, penalty=penalty)
        neural.fit_network(self, clicks.matrix, self._loss, plan, validation)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        network, clicks = self.network_, batch.cells
        mu = network.encoder(clicks)
        z = mu + (network.log_variance / 2).exp() * torch.randn_like(mu)
        with fast_precision(z.device):
            logits, clicks = batch_logits(network.decoder, z, clicks, self.negatives)
        kl = sum(divergences(mu, network.log_variance, z, network.clusters).values())
        losses = LIKELIHOODS[self.likelihood](logits, clicks) + self.beta * kl
        activity = clicks.row_starts.diff().clamp(1) / (len(self.train_) / self.train_.n_users)
        return {"loss": (losses / activity**self.balance).mean()}

    def _score(self, history: csr_array) -> Floats:
        logits = autoencoder.logits_for(self, history)
        return expit(logits) if self.likelihood == "logistic" else logits

    def _vectors(self) -> Floats:
        return self.network_.decoder.weight.numpy(force=True)

    def _new_network(self) -> LinearVAENetwork:
        sizes = self.train_.n_items, self.hidden, self.n_clusters
        network = LinearVAENetwork(*sizes, self.input_dropout)
        autoencoder.start_from_popularity(network.decoder, self.train_)
        return network

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"penalty": doublings(train.n_users**0.5 / 14)}

    def _floats_needed(self, train: Ratings) -> float:
        return autoencoder.floats_for(self, train)
