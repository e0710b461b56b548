"""A reader's own network as a rating model."""

from typing import Annotated, Any

import numpy as np
import torch
from torch import nn

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import modules, neural
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.vectors import By, oriented, vectors_of
from autorec_lite.models.settings import COUNT
from autorec_lite.models.top_n import SCORES_PER_BATCH
from autorec_lite.sparse import from_scipy
from autorec_lite.training import Batch, Terms, Validation


class NeuralRater(RatingModel, saves={"network": "network_"}):
    """Trains a plain PyTorch module on rows of one to five stars, with zeros in the holes.

    Unless the module has a loss of its own, that is the mean squared error of the observed stars.
    """

    module: modules.ModuleClass
    by: By = "item"
    epochs: Annotated[neural.Epochs, "None: 200 at the most."] = None
    patience: neural.Patience = 10
    learning_rate: neural.LearningRate = 1e-3
    batch_size: Annotated[
        int | None, COUNT, "about how many inputs make one step. None: a tenth of them, up to 64."
    ] = None
    weight_decay: neural.WeightDecay = 0.0
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def __init__(self, module: type[nn.Module], **settings: Any) -> None:
        self.module = module
        self.set_params(**settings)

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        plan = neural.plan_for(
            self, 200, batch_size=self._batch_size(stars), weight_decay=self.weight_decay
        )
        neural.fit_network(self, vectors_of(self.by, stars), self._loss, plan, validation)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        x = modules.as_dense(batch.cells, batch.values)
        if hasattr(self.network_, "loss"):
            return modules.own_loss(self.network_, x)
        errors = modules.outputs(self.network_, x).take(batch.cells.flat) - batch.values
        return {"loss": errors.square().sum() / max(len(errors), 1)}

    @torch.no_grad()
    def _predict(self, users: Indices, items: Indices) -> Floats:
        vectors = vectors_of(self.by, self._to_stars(self.train_))
        rows, columns = oriented(self.by, users, items)
        needed, places = np.unique(rows, return_inverse=True)
        stars, step = np.empty(len(rows)), max(SCORES_PER_BATCH // vectors.shape[1], 1)
        for start in range(0, len(needed), step):
            batch = from_scipy(vectors[needed[start : start + step]], neural.device_of(self))
            filled = modules.outputs(self.network_, modules.as_dense(*batch)).detach().float().cpu()
            here = places // step == start // step
            stars[here] = filled.numpy()[places[here] - start, columns[here]]
        return stars

    def _new_network(self) -> nn.Module:
        return modules.build(self, oriented(self.by, *self.train_.matrix.shape)[1])

    def _batch_size(self, train: Ratings) -> int:
        n_vectors, _ = oriented(self.by, *train.matrix.shape)
        return min(self.batch_size or min(n_vectors // 10 + 1, 64), n_vectors)

    def _floats_needed(self, train: Ratings) -> float:
        _, d = oriented(self.by, *train.matrix.shape)
        return 4 * self._batch_size(train) * d  # the weights are not known yet
