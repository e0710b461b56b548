"""The clustering VAE (Han and Ye, 2019), which with no clusters is Mult-VAE (Liang et al., 2018).

The clustering paper's equations could not be recovered. The loss here is our reconstruction.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from sklearn.utils import gen_batches
from torch import Tensor, nn

from autorec_lite.data.ratings import Ratings
from autorec_lite.data.splits import require_clicks
from autorec_lite.models.checks import require_amount, require_count
from autorec_lite.models.ranking.autoencoder import (
    ClickAutoencoder,
    ClickLayer,
    linear,
)
from autorec_lite.models.ranking.likelihoods import multinomial_loss
from autorec_lite.models.ranking.prior import Clusters, divergences
from autorec_lite.sparse import Cells
from autorec_lite.training import Batch, Terms, Validation, fast_precision

# On small data the ranking is good long before the clusters form, so no earlier epoch is kept.
SETTLING_EPOCHS = 25
USERS_AT_ONCE = 4096


class VAENetwork(nn.Module):
    """items -> hidden -> (mu, log sigma²), and z -> hidden -> items, with tanh between."""

    def __init__(
        self, n_items: int, hidden: int, latent: int, n_clusters: int, input_dropout: float
    ) -> None:
        super().__init__()
        way_in = ClickLayer(n_items, hidden, input_dropout)
        self.encoder = nn.Sequential(way_in, nn.Tanh(), linear(hidden, 2 * latent))
        self.decoder = nn.Sequential(linear(latent, hidden), nn.Tanh(), linear(hidden, n_items))
        self.clusters = Clusters(latent, n_clusters) if n_clusters else None

    def encode(self, clicks: Cells) -> tuple[Tensor, Tensor]:
        """The mean and log-variance of q(z | x)."""
        mu, log_variance = self.encoder(clicks).float().chunk(2, dim=1)
        return mu, log_variance

    def forward(self, clicks: Cells) -> Tensor:
        """The logits at z = mu, by which items are ranked."""
        return self.decoder(self.encode(clicks)[0])


def vae_loss(network: VAENetwork, clicks: Cells, epsilon: Tensor, beta: float) -> Terms:
    """Reconstruction + beta (KL of z + KL of y), averaged over users. epsilon is N(0, I) noise."""
    with fast_precision(epsilon.device):
        mu, log_variance = network.encode(clicks)
        z = mu + (log_variance / 2).exp() * epsilon
        logits = network.decoder(z)
    terms = {"reconstruction": multinomial_loss(logits, clicks)}
    terms |= divergences(mu, log_variance, z, network.clusters)
    terms["loss"] = terms["reconstruction"] + beta * (terms["kl_z"] + terms["kl_y"])
    return {name: term.mean() for name, term in terms.items()}


@dataclass(kw_only=True, eq=False, repr=False)
class ClusterVAE(ClickAutoencoder):
    """A variational autoencoder of clicks whose prior has one Gaussian per cluster of users.

    After `fit`, `cluster_sizes_` counts the training users in each cluster.

    Args:
        patience: early stopping keeps no epoch before the 25th, or before the warm-up ends.
        n_clusters: 0 gives Mult-VAE.
        beta: the weight of both KL terms.
        warm_up_epochs: beta rises in equal steps and reaches its value in this epoch, or the last.
    """

    n_clusters: int = 20
    beta: float = 0.4
    warm_up_epochs: int = 0
    hidden: int = 600
    latent: int = 200

    def embed(self, clicks: Ratings) -> pd.DataFrame:
        """Return mu, the mean of q(z | x), for each user in `clicks`, seen in training or not."""
        return pd.DataFrame(self._mu(clicks).numpy(), index=clicks.user_ids)

    def cluster_probabilities(self, clicks: Ratings) -> pd.DataFrame:
        """Return q(y | z = mu) for each user in `clicks`: one column per cluster."""
        mu = self._mu(clicks)
        if not self.network_.clusters:
            raise ValueError("With n_clusters=0 this is Mult-VAE, which has no clusters.")
        probabilities = self.network_.clusters.classifier(mu).softmax(dim=1).detach()
        return pd.DataFrame(probabilities.numpy(), index=clicks.user_ids)

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        def loss(batch: Batch, epoch: int) -> Terms:
            beta = self.beta * min(epoch / max(min(self.warm_up_epochs, plan.epochs), 1), 1)
            epsilon = torch.randn(len(batch.rows), self.latent, device=self._device())
            terms = vae_loss(self.network_, batch.cells, epsilon, beta)
            return terms | {"beta": torch.tensor(beta, dtype=torch.float64)}

        self._require_room()
        plan = self._plan(min_epochs=max(self.warm_up_epochs, SETTLING_EPOCHS))
        with self._training():
            self._start_from_popularity(self.network_.decoder[-1])
            self._train(clicks.matrix, loss, plan, validation)
        self.cluster_sizes_ = np.zeros(0, dtype=int)
        if self.n_clusters:
            clusters = self.cluster_probabilities(clicks).to_numpy().argmax(axis=1)
            self.cluster_sizes_ = np.bincount(clusters, minlength=self.n_clusters)

    @torch.no_grad()
    def _mu(self, clicks: Ratings) -> Tensor:
        self._require_fitted()
        require_clicks(clicks)
        known = self._in_catalogue(clicks)
        if (lost := (np.diff(known.indptr) == 0) & (clicks.user_counts > 0)).any():
            user = clicks.user_ids[lost].tolist()[0]
            raise ValueError(f"The user {user!r} clicked no item that the model knows.")
        parts = (known[rows] for rows in gen_batches(clicks.n_users, USERS_AT_ONCE))
        return torch.cat([self.network_.encode(self._cells(part))[0] for part in parts])

    def _new_network(self) -> VAENetwork:
        sizes = self.train_.n_items, self.hidden, self.latent, self.n_clusters
        return VAENetwork(*sizes, self.input_dropout)

    def _check_settings(self) -> None:
        super()._check_settings()
        require_count(0, n_clusters=self.n_clusters, warm_up_epochs=self.warm_up_epochs)
        require_count(hidden=self.hidden, latent=self.latent)
        require_amount(beta=self.beta)
