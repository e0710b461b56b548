"""A reader's own network as a ranking model."""

from typing import Annotated, Any

import torch
from scipy.sparse import csr_array
from torch import nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import modules, neural
from autorec_lite.models.ranking.autoencoder import UsersPerStep, plan_for_clicks, users_per_step
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.likelihoods import multinomial_loss
from autorec_lite.sparse import from_scipy
from autorec_lite.training import Batch, Terms, Validation


class NeuralRanker(RankingModel, saves={"network": "network_"}):
    """Trains a plain PyTorch module on rows of clicks, 0 or 1, and ranks items by its outputs.

    Unless the module has a loss of its own, the outputs are logits of a multinomial.
    """

    module: modules.ModuleClass
    epochs: Annotated[neural.Epochs, "None: 200 at the most."] = None
    patience: neural.Patience = 10
    learning_rate: neural.LearningRate = 1e-3
    batch_size: UsersPerStep = None
    weight_decay: neural.WeightDecay = 0.0
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def __init__(self, module: type[nn.Module], **settings: Any) -> None:
        self.module = module
        self.set_params(**settings)

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        plan = plan_for_clicks(self, 200, weight_decay=self.weight_decay)
        neural.fit_network(self, clicks.matrix, self._loss, plan, validation)

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        x = modules.as_dense(batch.cells, batch.values)
        if hasattr(self.network_, "loss"):
            return modules.own_loss(self.network_, x)
        return {"loss": multinomial_loss(modules.outputs(self.network_, x), batch.cells).mean()}

    @torch.no_grad()
    def _score(self, history: csr_array) -> Floats:
        x = modules.as_dense(*from_scipy(history, neural.device_of(self)))
        return modules.outputs(self.network_, x).detach().float().cpu().numpy()

    def _new_network(self) -> nn.Module:
        return modules.build(self, self.train_.n_items)

    def _floats_needed(self, train: Ratings) -> float:
        return 4 * users_per_step(self, train) * train.n_items  # the weights are not known yet
