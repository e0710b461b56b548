"""Biased matrix factorisation (Koren, Bell and Volinsky, 2009)."""

from typing import Annotated

import numpy as np
import torch
from torch import Tensor, nn

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.settings import AMOUNT, COUNT, one_of
from autorec_lite.models.tuning import doublings
from autorec_lite.sparse import Cells, from_pairs, sampled_product
from autorec_lite.training import Batch, Terms, Validation


class Factors(nn.Module):
    """A rating's distance from the mean is b_u + b_i + p_u · q_i."""

    def __init__(self, n_users: int, n_items: int, rank: int) -> None:
        super().__init__()
        self.P = nn.Parameter(0.01 * torch.randn(n_users, rank))
        self.Q = nn.Parameter(0.01 * torch.randn(n_items, rank))
        self.user_biases = nn.Parameter(torch.zeros(n_users))
        self.item_biases = nn.Parameter(torch.zeros(n_items))

    def forward(self, cells: Cells) -> Tensor:
        biases = self.user_biases.index_select(0, cells.rows)
        biases = biases + self.item_biases.index_select(0, cells.columns)
        return biases + sampled_product(cells, self.P, self.Q)


def _weighted_norm(vectors: Tensor, cells: Cells) -> Tensor:
    # The root of a row's count predicts better than the two usual weights, 1 and the count itself.
    by_row = cells.row_starts.diff().sqrt()
    # Later dimensions cost more, so strong patterns shrink less than weak ones, as they do in SGD.
    by_dimension = ((torch.arange(vectors.shape[1], device=vectors.device) + 4) / 16) ** (1 / 3)
    return by_row @ vectors.square() @ by_dimension


class BiasedMF(RatingModel, saves={"network": "network_"}):
    """Least squares with a ridge penalty, solved by Adam on all the ratings at once."""

    rank: Annotated[int, COUNT, "the length of each user's and item's vector."] = 64
    penalty: Annotated[
        float | None, AMOUNT, "on the vectors' norms. None: chosen on validation, from 1.25."
    ] = None
    epochs: Annotated[neural.Epochs, "None: 200."] = None
    patience: neural.Patience = None
    learning_rate: neural.LearningRate = 0.06
    batch_size: Annotated[None, one_of([None]), "every step takes all the ratings."] = None
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        plan = neural.plan_for(self, 200, one_cycle=True)
        neural.fit_network(self, stars.matrix, self._loss, plan, validation)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        model, cells = self.network_, batch.cells
        error = (self.mean_ + model(cells) - batch.values).square().sum()
        factors = _weighted_norm(model.P, cells) + _weighted_norm(model.Q, cells.transposed[0])
        biases = model.user_biases.square().sum() + model.item_biases.square().sum()
        return {"loss": error + (self.penalty or 0) * factors + self._bias_penalty() * biases}

    @torch.no_grad()
    def _predict(self, users: Indices, items: Indices) -> Floats:
        cells, places = from_pairs(users, items, self.train_.matrix.shape, neural.device_of(self))
        return self.mean_ + self.network_(cells).cpu().numpy()[places].astype(np.float64)

    @torch.no_grad()
    def _predict_rows(self, users: Indices) -> Floats:
        model = self.network_
        biases = self.mean_ + model.user_biases[users, None] + model.item_biases
        return biases.addmm_(model.P[users], model.Q.T).numpy()

    def _new_network(self) -> Factors:
        return Factors(self.train_.n_users, self.train_.n_items, self.rank)

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"penalty": doublings(1.25)}

    def _floats_needed(self, train: Ratings) -> float:
        return 6 * (train.n_users + train.n_items) * self.rank
