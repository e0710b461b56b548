"""Denoising autoencoders of clicks: plain (DAE), stacked (SDAE) and collaborative (CDAE)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.layers import (
    PretrainEpochs,
    hidden_layers,
    pretrain_inner_layers,
    require_mirrored,
)
from autorec_lite.models.ranking import autoencoder
from autorec_lite.models.ranking.autoencoder import ClickLayer, batch_logits, linear
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.likelihoods import LIKELIHOODS, Likelihood
from autorec_lite.models.settings import FLAG, WIDTHS, widths_of
from autorec_lite.sparse import Cells, from_scipy
from autorec_lite.training import Batch, Plan, Terms, Validation, fast_precision

INNER_CORRUPTION = 0.2


class DenoisingNetwork(nn.Module):
    """items -> hidden layers -> items, with tanh between, and optionally a vector per user."""

    def __init__(self, n_items: int, hidden: Sequence[int], dropout: float, n_users: int) -> None:
        super().__init__()
        self.way_in = ClickLayer(n_items, hidden[0], dropout)
        self.user_vectors = nn.Parameter(torch.zeros(n_users, hidden[0]))
        self.inner = hidden_layers(hidden, "tanh")
        self.way_out = linear(hidden[-1], n_items)

    def encode(self, clicks: Cells, users: Tensor | None = None) -> Tensor:
        """The first hidden layer. With no `users` their vectors are zero, where they all start."""
        own = 0 if users is None else self.user_vectors[users]
        return torch.tanh(self.way_in(clicks) + own)

    def forward(self, clicks: Cells, users: Tensor | None = None) -> Tensor:
        return self.way_out(self.inner(self.encode(clicks, users)))


class DenoisingAutoencoder(RankingModel, saves={"network": "network_"}):
    """Restores a user's clicks from a random part of them. The defaults are Mult-DAE."""

    hidden: Annotated[int | Sequence[int], WIDTHS, "the width of each hidden layer."] = 200
    input_dropout: autoencoder.InputDropout = 0.5
    likelihood: Likelihood = "multinomial"
    user_vectors: Annotated[
        bool,
        FLAG,
        "learn a vector per training user, as CDAE does. Every user is then served as a newcomer, "
        "with the zero vector that weight decay pulls them all towards.",
    ] = False
    pretrain_epochs: PretrainEpochs = 0
    weight_decay: neural.WeightDecay = 1e-3
    epochs: Annotated[neural.Epochs, "None: 200 at the most."] = None
    patience: neural.Patience = 10
    learning_rate: neural.LearningRate = 3e-3
    batch_size: autoencoder.UsersPerStep = None
    negatives: autoencoder.Negatives = 2048
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        plan = autoencoder.plan_for_clicks(self, 200, weight_decay=self.weight_decay)
        pretrain = (lambda: self._pretrain(clicks.matrix, plan)) if self.pretrain_epochs else None
        neural.fit_network(self, clicks.matrix, self._loss, plan, validation, pretrain)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        network, users = self.network_, batch.rows if self.user_vectors else None
        with fast_precision(batch.values.device):
            hidden = network.inner(network.encode(batch.cells, users))
            logits, clicks = batch_logits(network.way_out, hidden, batch.cells, self.negatives)
        return {"loss": LIKELIHOODS[self.likelihood](logits, clicks).mean()}

    def _pretrain(self, clicks: csr_array, plan: Plan) -> None:
        require_mirrored(widths_of(self.hidden))
        plan = replace(plan, label="pretraining", epochs=self.pretrain_epochs)
        inner, self.network_.inner = self.network_.inner, nn.Sequential()
        neural.train_further(self, clicks, self._loss, plan)
        codes = self.network_.encode(from_scipy(clicks, neural.device_of(self))[0]).detach()
        pretrain_inner_layers(inner, codes, plan, INNER_CORRUPTION)
        self.network_.inner = inner

    def _score(self, history: csr_array) -> Floats:
        return autoencoder.logits_for(self, history)

    def _vectors(self) -> Floats:
        return self.network_.way_out.weight.numpy(force=True)

    def _new_network(self) -> DenoisingNetwork:
        n_items, n_users = self.train_.n_items, self.train_.n_users if self.user_vectors else 0
        network = DenoisingNetwork(n_items, widths_of(self.hidden), self.input_dropout, n_users)
        autoencoder.start_from_popularity(network.way_out, self.train_)
        return network

    def _floats_needed(self, train: Ratings) -> float:
        of_users = 6 * self.user_vectors * train.n_users * widths_of(self.hidden)[0]
        return autoencoder.floats_for(self, train) + of_users
