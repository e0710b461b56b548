"""AutoRec as an estimator: one class for the formula style and the deep-learning style."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.layers import (
    ACTIVATIONS,
    PretrainEpochs,
    pretrain_inner_layers,
    require_mirrored,
)
from autorec_lite.models.rating.autorec_network import AutoRecNetwork, initialise, squared_error
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.vectors import By, VectorsPerStep, oriented, vectors_of
from autorec_lite.models.settings import AMOUNT, FLAG, SHARE, WIDTHS, one_of, widths_of
from autorec_lite.models.tuning import doublings
from autorec_lite.sparse import from_pairs, from_scipy
from autorec_lite.training import Batch, OptimizerName, Plan, Terms, Validation

DEFAULT_INPUT_DROPOUT = 0.25
DEFAULT_EPOCHS = {"adam": 30, "rprop": 200, "lbfgs": 300}
COPIES_OF_WEIGHTS = {"adam": 6, "rprop": 7, "lbfgs": 22}  # gradients and optimiser state


class AutoRec(RatingModel, saves={"network": "network_", "codes": "codes_"}):
    """An autoencoder of each item's ratings, or of each user's.

    The defaults are the deep-learning style. `make_model("autorec-paper")` is the formula style.
    """

    by: By = "item"
    hidden: Annotated[int | Sequence[int], WIDTHS, "the width of each hidden layer."] = 500
    f: Annotated[str, one_of(ACTIVATIONS), "the output's activation, chosen like `g`."] = "identity"
    g: Annotated[str, one_of(ACTIVATIONS), "identity, sigmoid, tanh or relu, inside."] = "sigmoid"
    baseline: Annotated[
        bool | None,
        FLAG,
        "put the bias baseline's prediction in the place of the learned bias b, so that the "
        "network only learns what the baseline misses. None: wherever f is the identity.",
    ] = None
    penalty: Annotated[
        float | None, AMOUNT, "the paper's lambda. None: chosen on validation, from 350."
    ] = None
    reduction: Annotated[
        Literal["sum", "mean"],
        '"sum" is the paper\'s loss. "mean" divides by all of a batch\'s cells, empty ones too, as '
        "`nn.MSELoss` does on a dense matrix.",
    ] = "sum"
    input_dropout: Annotated[
        float | None, SHARE, "the share of ratings hidden from each input. None: 0.25 with Adam."
    ] = None
    hidden_dropout: Annotated[float, SHARE, "the share of hidden units that are dropped."] = 0.0
    weight_scale: Annotated[
        float | None, AMOUNT, "the spread of the first weights. None: as in `nn.Linear`."
    ] = 0.01
    pretrain_epochs: PretrainEpochs = 0
    optimizer: Annotated[
        OptimizerName,
        '"adam", "lbfgs" or "rprop". The last two take all the data at each step and no dropout; '
        "`batch_size`, `one_cycle` and `weight_decay` are Adam's alone.",
    ] = "adam"
    one_cycle: neural.OneCycle = True
    weight_decay: neural.WeightDecay = 0.0
    epochs: Annotated[neural.Epochs, "None: 30 with Adam, 200 with RProp, 300 with L-BFGS."] = None
    patience: neural.Patience = None
    learning_rate: neural.LearningRate = 2e-3
    batch_size: VectorsPerStep = 512
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        if self.baseline and self.f != "identity":
            raise ValueError("baseline=True adds to the output, so it needs f='identity'.")
        if self.optimizer != "adam" and (self.input_dropout or self.hidden_dropout):
            raise ValueError(f"{self.optimizer} cannot follow a noisy loss. Use adam for dropout.")
        self._inputs = vectors_of(self.by, stars)
        pretrain = self._pretrain if self.pretrain_epochs else None
        neural.fit_network(self, self._inputs, self._loss, self._plan(), validation, pretrain)
        self.codes_ = self._encode(self._inputs).numpy()
        del self._inputs

    def _loss(self, batch: Batch, epoch: int) -> Terms:
        # A batch's error stands for the whole data's, so lambda means the same at any size.
        n_vectors, d = self._inputs.shape
        weight = (n_vectors if self.reduction == "sum" else 1 / d) / len(batch.rows)
        offset = self._offset(batch.rows[batch.cells.rows], batch.cells.columns)
        return {"loss": weight * squared_error(self.network_, batch.cells, batch.values, offset)}

    def _pretrain(self) -> None:
        require_mirrored(widths_of(self.hidden))
        inner, self.network_.inner = self.network_.inner, nn.Sequential()
        outer = replace(self._plan(), epochs=self.pretrain_epochs, label="pretraining")
        neural.train_further(self, self._inputs, self._loss, outer)
        plan = neural.plan_for(
            self, 0, epochs=outer.epochs, learning_rate=1e-2, batch_size=256, one_cycle=True
        )
        pretrain_inner_layers(inner, self._encode(self._inputs), plan)
        self.network_.inner = inner

    def _predict(self, users: Indices, items: Indices) -> Floats:
        finished = hasattr(self, "codes_")
        codes = torch.from_numpy(self.codes_) if finished else self._encode(self._inputs)
        return self._decode(codes, users, items)

    @torch.no_grad()
    def _predict_rows(self, users: Indices) -> Floats:
        network, codes = self.network_, torch.from_numpy(self.codes_)
        if self.by == "item":
            outputs = torch.addmm(network.b[users, None], network.W[users], codes.T)
        else:
            outputs = torch.addmm(network.b, codes[users], network.W.T)
        stars = network.f(outputs).numpy()
        return stars + self._baseline_rows(users) if self._uses_baseline() else stars

    def reconstruct(self, ratings: Ratings) -> Floats:
        """Feed in any item's (or user's) ratings, and return the output at those same cells.

        This shows how well the network copies what it is given. It is no measure of prediction.
        """
        self._require_fitted()
        name = "user_ids" if self.by == "item" else "item_ids"
        if self._uses_baseline() or not getattr(ratings, name).equals(getattr(self.train_, name)):
            raise ValueError(f"reconstruct needs baseline=False, and the {name} of training.")
        codes = self._encode(vectors_of(self.by, self._to_stars(ratings)))
        stars = self._decode(codes, ratings.user_indices, ratings.item_indices)
        return self._to_ratings(stars, clip=False)

    @torch.no_grad()
    def _encode(self, vectors: csr_array) -> Tensor:
        return self.network_.encode(*from_scipy(vectors, neural.device_of(self)))

    @torch.no_grad()
    def _decode(self, codes: Tensor, users: Indices, items: Indices) -> Floats:
        shape = len(codes), len(self.network_.b)
        cells, places = from_pairs(*oriented(self.by, users, items), shape, codes.device)
        offset = self._offset(cells.rows, cells.columns)
        return self.network_.decode(cells, codes, offset).cpu().numpy()[places].astype(np.float64)

    def _offset(self, rows: Tensor, columns: Tensor) -> Tensor | float:
        if not self._uses_baseline():
            return 0.0
        of_rows, of_columns = (
            torch.as_tensor(biases, dtype=torch.float32, device=rows.device)
            for biases in oriented(self.by, self.user_biases_, self.item_biases_)
        )
        return self.mean_ + of_rows.index_select(0, rows) + of_columns.index_select(0, columns)

    def _new_network(self) -> AutoRecNetwork:
        unset = DEFAULT_INPUT_DROPOUT if self.optimizer == "adam" else 0.0
        dropouts = unset if self.input_dropout is None else self.input_dropout, self.hidden_dropout
        _, d = oriented(self.by, *self.train_.matrix.shape)
        network = AutoRecNetwork(d, widths_of(self.hidden), self.f, self.g, *dropouts)
        initialise(network, self.weight_scale)
        network.b.requires_grad_(not self._uses_baseline())
        return network

    def _plan(self) -> Plan:
        plan = neural.plan_for(self, DEFAULT_EPOCHS[self.optimizer], penalty=self.penalty)
        if self.optimizer == "adam":
            return replace(plan, one_cycle=self.one_cycle, weight_decay=self.weight_decay)
        return replace(plan, optimizer=self.optimizer, batch_size=None)

    def _uses_baseline(self) -> bool:
        return self.f == "identity" if self.baseline is None else self.baseline

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"penalty": doublings(350)}

    def _floats_needed(self, train: Ratings) -> float:
        n_vectors, d = oriented(self.by, *train.matrix.shape)
        per_unit = 2 * d * COPIES_OF_WEIGHTS[self.optimizer] + 4 * n_vectors
        return per_unit * max(widths_of(self.hidden))
