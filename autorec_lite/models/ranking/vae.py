"""The clustering VAE (Han and Ye, 2019), which with no clusters is Mult-VAE (Liang et al., 2018).

Our copy of the clustering paper lacks its equations. The loss here is our reconstruction.
"""

from typing import Annotated

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from sklearn.utils import gen_batches
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.data.splits import require_clicks
from autorec_lite.models import neural
from autorec_lite.models.ranking import autoencoder
from autorec_lite.models.ranking.autoencoder import ClickLayer, batch_logits, linear
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.likelihoods import multinomial_loss
from autorec_lite.models.ranking.prior import Beta, Clusters, NumberOfClusters, divergences
from autorec_lite.models.settings import COUNT, WHOLE
from autorec_lite.sparse import Cells, from_scipy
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


def vae_loss(
    network: VAENetwork, clicks: Cells, epsilon: Tensor, beta: float, negatives: int | None = None
) -> Terms:
    """Reconstruction + beta (KL of z + KL of y), averaged over users. epsilon is N(0, I) noise."""
    way_out = network.decoder[-1]
    with fast_precision(epsilon.device):
        mu, log_variance = network.encode(clicks)
        z = mu + (log_variance / 2).exp() * epsilon
        logits, clicks = batch_logits(way_out, network.decoder[:-1](z), clicks, negatives)
    terms = {"reconstruction": multinomial_loss(logits, clicks)}
    terms |= divergences(mu, log_variance, z, network.clusters)
    terms["loss"] = terms["reconstruction"] + beta * (terms["kl_z"] + terms["kl_y"])
    return {name: term.mean() for name, term in terms.items()}


class ClusterVAE(RankingModel, saves={"network": "network_", "cluster_sizes": "cluster_sizes_"}):
    """A variational autoencoder of clicks whose prior has one Gaussian per cluster of users.

    With no clusters it is Mult-VAE. After `fit`, `cluster_sizes_` counts the users in each.
    """

    n_clusters: NumberOfClusters = 20
    beta: Beta = 0.4
    warm_up_epochs: Annotated[
        int, WHOLE, "beta rises in equal steps and reaches its value in this epoch, or the last."
    ] = 0
    hidden: Annotated[int, COUNT, "the width of the layer on each side of z."] = 600
    latent: Annotated[int, COUNT, "the length of z."] = 200
    input_dropout: autoencoder.InputDropout = 0.5
    epochs: Annotated[neural.Epochs, "None: 200 at the most."] = None
    patience: Annotated[
        neural.Patience, "No epoch before the 25th, or within the warm-up, is kept."
    ] = 10
    learning_rate: neural.LearningRate = 3e-3
    batch_size: autoencoder.UsersPerStep = None
    negatives: autoencoder.Negatives = 2048
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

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
            epsilon = torch.randn(len(batch.rows), self.latent, device=batch.values.device)
            terms = vae_loss(self.network_, batch.cells, epsilon, beta, self.negatives)
            return terms | {"beta": torch.tensor(beta, dtype=torch.float64)}

        earliest = max(self.warm_up_epochs, SETTLING_EPOCHS)
        plan = autoencoder.plan_for_clicks(self, 200, min_epochs=earliest)
        neural.fit_network(self, clicks.matrix, loss, plan, validation)
        self.cluster_sizes_ = np.zeros(0, dtype=int)
        if self.n_clusters:
            clusters = self.cluster_probabilities(clicks).to_numpy().argmax(axis=1)
            self.cluster_sizes_ = np.bincount(clusters, minlength=self.n_clusters)

    def _score(self, history: csr_array) -> Floats:
        return autoencoder.logits_for(self, history)

    @torch.no_grad()
    def _mu(self, clicks: Ratings) -> Tensor:
        self._require_fitted()
        require_clicks(clicks)
        known = self._in_catalogue(clicks)
        if (lost := (np.diff(known.indptr) == 0) & (clicks.user_counts > 0)).any():
            user = clicks.user_ids[lost].tolist()[0]
            raise ValueError(f"The user {user!r} clicked no item that the model knows.")
        parts = (known[rows] for rows in gen_batches(clicks.n_users, USERS_AT_ONCE))
        return torch.cat([self.network_.encode(from_scipy(part)[0])[0] for part in parts])

    def _vectors(self) -> Floats:
        return self.network_.decoder[-1].weight.numpy(force=True)

    def _new_network(self) -> VAENetwork:
        sizes = self.train_.n_items, self.hidden, self.latent, self.n_clusters
        network = VAENetwork(*sizes, self.input_dropout)
        autoencoder.start_from_popularity(network.decoder[-1], self.train_)  # type: ignore[arg-type]
        return network

    def _floats_needed(self, train: Ratings) -> float:
        return autoencoder.floats_for(self, train)
