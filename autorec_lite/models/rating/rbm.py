"""The restricted Boltzmann machine for ratings (Salakhutdinov, Mnih and Hinton, 2007)."""

from typing import Annotated

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models import neural
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.vectors import By, VectorsPerStep, oriented, vectors_of
from autorec_lite.models.settings import AMOUNT, COUNT
from autorec_lite.models.tuning import doublings
from autorec_lite.sparse import Cells, from_pairs, from_scipy, sampled_product, sparse_times_dense
from autorec_lite.training import Batch, Terms, Validation

MAX_LEVELS = 10
SMOOTHING = 20  # in ratings: how far a visible unit starts from the overall frequencies


class Machine(nn.Module):
    """Binary hidden units, and one softmax visible unit for each observed rating.

    A rating's state is its level, such as 0 to 4 for five stars. Row `column * n_levels + level`
    of W connects that state to the hidden units.
    """

    def __init__(self, d: int, n_levels: int, hidden: int) -> None:
        super().__init__()
        self.n_levels = n_levels
        self.W = nn.Parameter(0.01 * torch.randn(d * n_levels, hidden))
        self.visible_bias = nn.Parameter(torch.zeros(d * n_levels))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))

    def hidden_logits(self, cells: Cells, levels: Tensor) -> Tensor:
        """The log-odds that each hidden unit is on: (rows, hidden)."""
        on = self.states(cells, levels)
        return sparse_times_dense(on, self.W.new_ones(len(on)), self.W) + self.hidden_bias

    def level_probabilities(self, cells: Cells, hidden: Tensor) -> Tensor:
        """Each cell's softmax over the levels: (levels, cells)."""
        states = [self.states(cells, level) for level in range(self.n_levels)]
        logits = [
            sampled_product(on, hidden, self.W) + self.visible_bias.index_select(0, on.columns)
            for on in states
        ]
        return torch.stack(logits).softmax(dim=0)

    def free_energy(self, cells: Cells, levels: Tensor) -> Tensor:
        """Minus the log of the rows' unnormalised probability, with the hidden units summed out."""
        visible = self.visible_bias.index_select(0, self.states(cells, levels).columns).sum()
        return -visible - softplus(self.hidden_logits(cells, levels)).sum()

    @torch.no_grad()
    def gibbs_step(self, cells: Cells, levels: Tensor) -> Tensor:
        """Sample the hidden units from the ratings, and then new ratings from the hidden units."""
        hidden = self.hidden_logits(cells, levels).sigmoid().bernoulli()
        thresholds = self.level_probabilities(cells, hidden).cumsum(dim=0)[:-1]
        return (thresholds < torch.rand_like(levels, dtype=hidden.dtype)).sum(0, dtype=levels.dtype)

    def states(self, cells: Cells, levels: Tensor | int) -> Cells:
        """The same cells, with a column for each state: the rows of W that these levels pick."""
        columns = cells.columns * self.n_levels + levels
        return Cells(cells.row_starts, columns, (cells.shape[0], len(self.W)))


def contrastive_divergence(machine: Machine, cells: Cells, levels: Tensor, steps: int) -> Tensor:
    """Lower the data's free energy, and raise that of what a few Gibbs steps turn it into."""
    imagined = levels
    for _ in range(steps):
        imagined = machine.gibbs_step(cells, imagined)
    return machine.free_energy(cells, levels) - machine.free_energy(cells, imagined)


class RBM(RatingModel, saves={"network": "network_", "levels": "levels_", "codes": "codes_"}):
    """Predicts the expected rating after one mean-field pass.

    Ratings with more than ten distinct values are rounded to ten evenly spaced levels.
    """

    by: By = "item"
    hidden: Annotated[int, COUNT, "the number of hidden units."] = 500
    penalty: Annotated[
        float | None, AMOUNT, "the weight of `||W||² / 2`. None: chosen on validation, from 8."
    ] = None
    gibbs_steps: Annotated[int, COUNT, "the k of CD-k."] = 1
    epochs: Annotated[neural.Epochs, "None: 40."] = None
    patience: neural.Patience = None
    learning_rate: neural.LearningRate = 1e-2
    batch_size: VectorsPerStep = 512
    device: neural.Device = "auto"
    checkpoint: neural.CheckpointFolder = None

    def _fit(self, stars: Ratings, validation: Validation | None) -> None:
        distinct = np.unique(stars.values)
        evenly = np.linspace(distinct[0], distinct[-1], MAX_LEVELS)
        self.levels_ = distinct if len(distinct) <= MAX_LEVELS else evenly
        levels = np.digitize(stars.values, (self.levels_[1:] + self.levels_[:-1]) / 2)
        vectors = vectors_of(self.by, stars.with_values(levels.astype(float)))

        def loss(batch: Batch, epoch: int) -> Terms:
            levels = batch.values.int()
            contrast = contrastive_divergence(self.network_, batch.cells, levels, self.gibbs_steps)
            return {"loss": vectors.shape[0] / len(batch.rows) * contrast}

        self._inputs = vectors
        plan = neural.plan_for(self, 40, penalty=self.penalty, one_cycle=True)
        neural.fit_network(self, vectors, loss, plan, validation, self._start_from_frequencies)
        self.codes_ = self._encode().numpy()
        del self._inputs

    @torch.no_grad()
    def _start_from_frequencies(self) -> None:
        """Set each visible bias to the log of how often that state occurs, smoothed."""
        cells, levels = from_scipy(self._inputs)
        units = self.network_.states(cells, levels.int()).columns
        counts = units.bincount(minlength=len(self.network_.W)).view(-1, len(self.levels_))
        overall = (counts.sum(dim=0) + 1) / (counts.sum() + 1)
        self.network_.visible_bias.copy_((counts + SMOOTHING * overall).log().flatten())

    @torch.no_grad()
    def _encode(self) -> Tensor:
        cells, levels = from_scipy(self._inputs, neural.device_of(self))
        return self.network_.hidden_logits(cells, levels.int()).sigmoid()

    @torch.no_grad()
    def _predict(self, users: Indices, items: Indices) -> Floats:
        codes = torch.from_numpy(self.codes_) if hasattr(self, "codes_") else self._encode()
        shape = oriented(self.by, *self.train_.matrix.shape)
        cells, places = from_pairs(*oriented(self.by, users, items), shape, codes.device)
        probabilities = self.network_.level_probabilities(cells, codes).cpu().numpy()
        return (self.levels_ @ probabilities)[places]

    @torch.no_grad()
    def _predict_rows(self, users: Indices) -> Floats:
        machine, codes = self.network_, torch.from_numpy(self.codes_)
        W = machine.W.unflatten(0, (-1, machine.n_levels)).transpose(0, 1)  # (levels, d, hidden)
        biases = machine.visible_bias.view(-1, machine.n_levels).T
        if self.by == "item":
            logits = (W[:, users] @ codes.T).add_(biases[:, users, None])
        else:
            logits = (codes[users] @ W.mT).add_(biases[:, None])
        return torch.tensordot(logits.new_tensor(self.levels_), logits.softmax(dim=0), 1).numpy()

    def _new_network(self) -> Machine:
        _, d = oriented(self.by, *self.train_.matrix.shape)
        return Machine(d, len(self.levels_), self.hidden)

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {"penalty": doublings(8)}

    def _floats_needed(self, train: Ratings) -> float:
        n_levels = min(len(np.unique(train.values)), MAX_LEVELS)
        return 6 * oriented(self.by, *train.matrix.shape)[1] * n_levels * self.hidden
