"""A VAE with no hidden layers, whose outputs are click probabilities."""

from dataclasses import dataclass

import torch
from scipy.sparse import csr_array
from scipy.special import expit
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.checks import require_amount, require_choice, require_count
from autorec_lite.models.penalised import PenalisedModel
from autorec_lite.models.ranking.autoencoder import ClickAutoencoder, ClickLayer, linear
from autorec_lite.models.ranking.likelihoods import LIKELIHOODS, Likelihood
from autorec_lite.models.ranking.prior import Clusters, divergences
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


@dataclass(kw_only=True, eq=False, repr=False)
class LinearVAE(PenalisedModel, ClickAutoencoder):
    """The clustering VAE after chapter 11's changes: linear, with a logistic likelihood.

    Args:
        hidden: the length of z.
        penalty: lambda, on the weights, against the sum of all users' losses. None: chosen on
            validation, starting from the root of their number over 14.
        balance: a user with n clicks has their loss divided by n to this power.
        one_cycle: raise the learning rate and then anneal it to nothing, over `epochs` or 30.
    """

    hidden: int = 200
    input_dropout: float = 0.3
    likelihood: Likelihood = "logistic"
    beta: float = 0.2
    balance: float = 0.5
    n_clusters: int = 0
    one_cycle: bool = True
    learning_rate: float = 1e-2
    patience: int | None = None

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        network, clicks = self.network_, batch.cells
        mu = network.encoder(clicks)
        z = mu + (network.log_variance / 2).exp() * torch.randn_like(mu)
        with fast_precision(z.device):
            logits = network.decoder(z)
        kl = sum(divergences(mu, network.log_variance, z, network.clusters).values())
        losses = LIKELIHOODS[self.likelihood](logits, clicks) + self.beta * kl
        activity = clicks.row_starts.diff().clamp(1) / (len(self.train_) / self.train_.n_users)
        return {"loss": (losses / activity**self.balance).mean()}

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self._require_room()
        with self._training():
            self._start_from_popularity(self.network_.decoder)
            plan = self._plan(one_cycle=self.one_cycle, penalty=self._penalty() / clicks.n_users)
            self._train(clicks.matrix, self._loss, plan, validation)

    def _score(self, history: csr_array) -> Floats:
        logits = super()._score(history)
        return expit(logits) if self.likelihood == "logistic" else logits

    def _new_network(self) -> LinearVAENetwork:
        sizes = self.train_.n_items, self.hidden, self.n_clusters
        return LinearVAENetwork(*sizes, self.input_dropout)

    def _default_epochs(self) -> int:
        return 30

    def _first_penalty(self, train: Ratings) -> float:
        return train.n_users**0.5 / 14

    def _check_settings(self) -> None:
        super()._check_settings()
        require_choice(LIKELIHOODS, likelihood=self.likelihood)
        require_amount(beta=self.beta, balance=self.balance)
        require_count(0, n_clusters=self.n_clusters)
        require_count(hidden=self.hidden)
