"""AutoRec as an estimator: one class for the formula style and the deep-learning style."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import checks
from autorec_lite.models.layers import (
    ACTIVATIONS,
    pretrain_inner_layers,
    require_mirrored,
    widths_of,
)
from autorec_lite.models.penalised import PenalisedModel
from autorec_lite.models.rating.autorec_network import AutoRecNetwork, initialise, squared_error
from autorec_lite.models.rating.vectors import VectorModel
from autorec_lite.sparse import Cells, from_pairs, from_scipy
from autorec_lite.training import Batch, Loss, OptimizerName, Plan, Terms, Validation

DEFAULT_INPUT_DROPOUT = 0.25
DEFAULT_EPOCHS = {"adam": 30, "rprop": 200, "lbfgs": 300}
COPIES_OF_WEIGHTS = {"adam": 6, "rprop": 7, "lbfgs": 22}  # gradients and optimiser state


@dataclass(kw_only=True, eq=False, repr=False)
class AutoRec(PenalisedModel, VectorModel):
    """An autoencoder of each item's ratings, or of each user's.

    The defaults are the deep-learning style. `make_model("autorec-paper")` is the formula style.

    Args:
        hidden: the width of the hidden layer, or of each of several.
        f, g: the output and hidden activations: identity, sigmoid, tanh or relu.
        baseline: put the bias baseline's prediction in the place of the learned bias b, so that
            the network only learns what the baseline misses. None: wherever f is the identity.
        penalty: the paper's lambda. None: chosen on validation, starting from 350.
        input_dropout: the share of ratings hidden from each input. None: 0.25 with Adam.
        optimizer: "adam", or "lbfgs" or "rprop". Those two take all the data at each step and no
            dropout; `batch_size`, `one_cycle` and `weight_decay` are Adam's alone.
        pretrain_epochs: first train mirrored layers, such as (500, 250, 500), pair by pair.
        weight_scale: the spread of the first weights. None: as in `nn.Linear`.
        reduction: "sum" is the paper's loss; "mean" divides by all of a batch's cells, empty
            ones too, as `nn.MSELoss` does on a dense matrix.
    """

    hidden: int | Sequence[int] = 500
    f: str = "identity"
    g: str = "sigmoid"
    baseline: bool | None = None
    input_dropout: float | None = None
    hidden_dropout: float = 0.0
    optimizer: OptimizerName = "adam"
    learning_rate: float = 2e-3
    batch_size: int | None = 512
    one_cycle: bool = True
    weight_decay: float = 0.0
    pretrain_epochs: int = 0
    weight_scale: float | None = 0.01
    reduction: Literal["sum", "mean"] = "sum"

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        vectors = self._vectors(stars)
        n_weights = 2 * vectors.shape[1] * max(widths_of(self.hidden))
        n_codes = 4 * vectors.shape[0] * max(widths_of(self.hidden))
        checks.require_memory(n_weights * COPIES_OF_WEIGHTS[self.optimizer] + n_codes, "AutoRec")
        with self._training():
            self._inputs = from_scipy(vectors, self._device())
            if self.pretrain_epochs:
                self._pretrain(vectors)
            self._train(vectors, self._loss(vectors), self._schedule(), validation)
            self.codes_ = self._encode(*self._inputs).cpu().numpy()

    def _loss(self, vectors: csr_array) -> Loss:
        n_vectors, d = vectors.shape

        def loss(batch: Batch, epoch: int) -> Terms:
            # A batch's error stands for the whole data's, so lambda means the same at any size.
            weight = (n_vectors if self.reduction == "sum" else 1 / d) / len(batch.rows)
            offset = self._offset(batch.rows[batch.cells.rows], batch.cells.columns)
            return {
                "loss": weight * squared_error(self.network_, batch.cells, batch.values, offset)
            }

        return loss

    def _pretrain(self, vectors: csr_array) -> None:
        inner, self.network_.inner = self.network_.inner, nn.Sequential()
        outer = replace(self._schedule(), epochs=self.pretrain_epochs, label="pretraining")
        self._train(vectors, self._loss(vectors), outer)
        plan = self._plan(
            epochs=self.pretrain_epochs, learning_rate=1e-2, batch_size=256, one_cycle=True
        )
        pretrain_inner_layers(inner, self._encode(*self._inputs), plan)
        self.network_.inner = inner

    def _predict(self, users: Indices, items: Indices) -> Floats:
        finished = hasattr(self, "codes_")
        codes = torch.from_numpy(self.codes_) if finished else self._encode(*self._inputs)
        return self._decode(codes, *self._oriented(users, items))

    def reconstruct(self, ratings: Ratings) -> Floats:
        """Feed in any item's (or user's) ratings, and return the output at those same cells.

        This shows how well the network copies what it is given. It is no measure of prediction.
        """
        self._require_fitted()
        name = "user_ids" if self.by == "item" else "item_ids"
        if self._uses_baseline() or not getattr(ratings, name).equals(getattr(self.train_, name)):
            raise ValueError(f"reconstruct needs baseline=False, and the {name} of training.")
        codes = self._encode(*from_scipy(self._vectors(self._to_stars(ratings))))
        stars = self._decode(codes, *self._oriented(ratings.user_indices, ratings.item_indices))
        return self._to_ratings(stars, clip=False)

    @torch.no_grad()
    def _encode(self, cells: Cells, stars: Tensor) -> Tensor:
        return self.network_.encode(cells, stars)

    @torch.no_grad()
    def _decode(self, codes: Tensor, rows: Indices, columns: Indices) -> Floats:
        cells, places = from_pairs(rows, columns, (len(codes), len(self.network_.b)), codes.device)
        offset = self._offset(cells.rows, cells.columns)
        return self.network_.decode(cells, codes, offset).cpu().numpy()[places].astype(np.float64)

    def _offset(self, rows: Tensor, columns: Tensor) -> Tensor | float:
        if not self._uses_baseline():
            return 0.0
        row_biases, column_biases = (
            torch.as_tensor(biases, dtype=torch.float32, device=rows.device)
            for biases in self._oriented(self.user_biases_, self.item_biases_)
        )
        return (
            self.mean_ + row_biases.index_select(0, rows) + column_biases.index_select(0, columns)
        )

    def _new_network(self) -> AutoRecNetwork:
        unset = DEFAULT_INPUT_DROPOUT if self.optimizer == "adam" else 0.0
        dropouts = unset if self.input_dropout is None else self.input_dropout, self.hidden_dropout
        network = AutoRecNetwork(
            self._vector_length(), widths_of(self.hidden), self.f, self.g, *dropouts
        )
        initialise(network, self.weight_scale)
        network.b.requires_grad_(not self._uses_baseline())
        return network

    def _schedule(self) -> Plan:
        plan = self._plan(penalty=self._penalty())
        if self.optimizer == "adam":
            return replace(plan, one_cycle=self.one_cycle, weight_decay=self.weight_decay)
        return replace(plan, optimizer=self.optimizer, batch_size=None)

    def _default_epochs(self) -> int:
        return DEFAULT_EPOCHS[self.optimizer]

    def _uses_baseline(self) -> bool:
        return self.f == "identity" if self.baseline is None else self.baseline

    def _first_penalty(self, train: Ratings) -> float:
        return 350.0

    def _check_settings(self) -> None:
        super()._check_settings()
        checks.require_choice(ACTIVATIONS, f=self.f, g=self.g)
        checks.require_choice(COPIES_OF_WEIGHTS, optimizer=self.optimizer)
        checks.require_choice(["sum", "mean"], reduction=self.reduction)
        checks.require_amount(weight_scale=self.weight_scale)
        checks.require_amount(
            1, input_dropout=self.input_dropout, hidden_dropout=self.hidden_dropout
        )
        checks.require_amount(weight_decay=self.weight_decay)
        checks.require_count(0, pretrain_epochs=self.pretrain_epochs)
        for width in widths_of(self.hidden) or [0]:
            checks.require_count(hidden=width)
        if self.pretrain_epochs:
            require_mirrored(widths_of(self.hidden))
        if self.baseline and self.f != "identity":
            raise ValueError("baseline=True adds to the output, so it needs f='identity'.")
        if self.optimizer != "adam" and (self.input_dropout or self.hidden_dropout):
            raise ValueError(f"{self.optimizer} cannot follow a noisy loss. Use adam for dropout.")
