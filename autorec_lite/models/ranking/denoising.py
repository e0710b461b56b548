"""Denoising autoencoders of clicks: plain (DAE), stacked (SDAE) and collaborative (CDAE)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.checks import require_amount, require_choice, require_count
from autorec_lite.models.layers import (
    hidden_layers,
    pretrain_inner_layers,
    require_mirrored,
    widths_of,
)
from autorec_lite.models.ranking.autoencoder import (
    ClickAutoencoder,
    ClickLayer,
    linear,
)
from autorec_lite.models.ranking.likelihoods import LIKELIHOODS, Likelihood
from autorec_lite.sparse import Cells
from autorec_lite.training import Batch, Terms, Validation, fast_precision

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


@dataclass(kw_only=True, eq=False, repr=False)
class DenoisingAutoencoder(ClickAutoencoder):
    """Restores a user's clicks from a random part of them. The defaults are Mult-DAE.

    Args:
        hidden: the width of the hidden layer, or of each of several.
        pretrain_epochs: first train mirrored layers pair by pair, as SDAE does.
        user_vectors: learn a vector per training user, as CDAE does. Every user is then served
            as a newcomer, with the zero vector that weight decay pulls them all towards.
    """

    hidden: int | Sequence[int] = 200
    likelihood: Likelihood = "multinomial"
    weight_decay: float = 1e-3
    pretrain_epochs: int = 0
    user_vectors: bool = False

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self._require_room(6 * self.user_vectors * clicks.n_users * widths_of(self.hidden)[0])
        with self._training():
            self._start_from_popularity(self.network_.way_out)
            if self.pretrain_epochs:
                self._pretrain(clicks)
            plan = self._plan(weight_decay=self.weight_decay)
            self._train(clicks.matrix, self._loss, plan, validation)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        with fast_precision(self._device()):
            logits = self.network_(batch.cells, batch.rows if self.user_vectors else None)
        return {"loss": LIKELIHOODS[self.likelihood](logits, batch.cells).mean()}

    def _pretrain(self, clicks: Ratings) -> None:
        plan = self._plan(
            label="pretraining", epochs=self.pretrain_epochs, weight_decay=self.weight_decay
        )
        inner, self.network_.inner = self.network_.inner, nn.Sequential()
        self._train(clicks.matrix, self._loss, plan)
        codes = self.network_.encode(self._cells(clicks.matrix)).detach()
        pretrain_inner_layers(inner, codes, plan, INNER_CORRUPTION)
        self.network_.inner = inner

    def _new_network(self) -> DenoisingNetwork:
        n_users = self.train_.n_users if self.user_vectors else 0
        widths = widths_of(self.hidden)
        return DenoisingNetwork(self.train_.n_items, widths, self.input_dropout, n_users)

    def _check_settings(self) -> None:
        super()._check_settings()
        require_choice(LIKELIHOODS, likelihood=self.likelihood)
        require_amount(weight_decay=self.weight_decay)
        require_count(0, pretrain_epochs=self.pretrain_epochs)
        if self.pretrain_epochs:
            require_mirrored(widths_of(self.hidden))
