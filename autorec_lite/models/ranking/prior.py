"""A VAE's prior, with one centre or several, and the KL terms that it charges."""

import math
from typing import Annotated

import torch
from torch import Tensor, nn

from autorec_lite.models.ranking.autoencoder import linear
from autorec_lite.models.settings import AMOUNT, WHOLE
from autorec_lite.training import Terms

Beta = Annotated[float, AMOUNT, "the weight of both KL terms."]
NumberOfClusters = Annotated[int, WHOLE, "the prior's centres. 0: a standard Gaussian, and no y."]


class Clusters(nn.Module):
    """The prior p(z | y) = N(m_y, I) with p(y) = 1/C, and the classifier q(y | z)."""

    def __init__(self, latent: int, n_clusters: int) -> None:
        super().__init__()
        self.means = nn.Parameter(torch.zeros(n_clusters, latent))
        self.classifier = linear(latent, n_clusters)

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """What moving the prior from 0 to m_y adds to the KL of z, and the KL of y: (users,)."""
        log_pi = self.classifier(z).log_softmax(dim=1)
        shift = self.means.square().sum(dim=1) / 2 - z @ self.means.T
        pi = log_pi.exp()
        return (pi * shift).sum(dim=1), (pi * log_pi).sum(dim=1) + math.log(len(self.means))


def divergences(mu: Tensor, log_variance: Tensor, z: Tensor, clusters: Clusters | None) -> Terms:
    """Each user's KL of z and KL of y. With no clusters the prior is N(0, I), and there is no y."""
    kl_z = (mu.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
    shift, kl_y = clusters(z) if clusters else torch.zeros_like(kl_z).expand(2, -1)
    return {"kl_z": kl_z + shift, "kl_y": kl_y}
