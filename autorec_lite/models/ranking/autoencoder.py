"""What the ranking autoencoders share: the way in, and the estimator's base."""

from dataclasses import dataclass
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats
from autorec_lite.models.checks import require_amount, require_count, require_memory
from autorec_lite.models.layers import drop, widths_of
from autorec_lite.models.neural import NeuralModel
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.sparse import Cells, from_scipy, sparse_times_dense, without_zeros
from autorec_lite.training import FastLinear, Plan


class ClickLayer(nn.Module):
    """The first layer: scale each user's clicks to length one, drop some, and apply W x + b."""

    def __init__(self, n_items: int, width: int, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_items, width)))
        self.bias = nn.Parameter(torch.zeros(width))
        self.dropout = dropout

    def forward(self, clicks: Cells) -> Tensor:
        x = clicks.row_starts.diff().rsqrt().index_select(0, clicks.rows)
        x = drop(x, self.dropout, self.training)
        return sparse_times_dense(*without_zeros(clicks, x), self.weight) + self.bias


def linear(inputs: int, outputs: int) -> nn.Linear:
    """A dense layer that starts as Liang et al.'s do: Xavier weights and no bias."""
    layer = FastLinear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


@dataclass(kw_only=True, eq=False, repr=False)
class ClickAutoencoder(NeuralModel, RankingModel):
    """A network that turns a user's clicks into a logit for every item.

    Args:
        batch_size: None is a tenth of the users, from 50 to 500, so that an epoch of a small file
            still makes several steps.
    """

    hidden: Any = 600
    input_dropout: float = 0.5
    learning_rate: float = 3e-3
    patience: int | None = 10

    @torch.no_grad()
    def _score(self, history: csr_array) -> Floats:
        return self.network_(self._cells(history)).cpu().numpy()

    @torch.no_grad()
    def _start_from_popularity(self, way_out: nn.Linear) -> None:
        """Start each item's bias at its log-odds, which would take Adam thousands of steps."""
        shares = (self.train_.item_counts + 1) / (self.train_.n_users + 2)
        way_out.bias.copy_(torch.from_numpy(shares).logit())

    def _cells(self, history: csr_array) -> Cells:
        return from_scipy(history, self._device())[0]

    def _batch_size(self) -> int:
        return self.batch_size or min(max(self.train_.n_users // 10, 50), 500)

    def _plan(self, **choices: Any) -> Plan:
        return super()._plan(batch_size=self._batch_size(), **choices)

    def _default_epochs(self) -> int:
        return 200

    def _require_room(self, extra_floats: int = 0) -> None:
        rows = min(self._batch_size(), self.train_.n_users)
        per_item = 12 * max(widths_of(self.hidden)) + 4 * rows  # weights with Adam's state; logits
        require_memory(per_item * self.train_.n_items + extra_floats, type(self).__name__)

    def _check_settings(self) -> None:
        super()._check_settings()
        require_amount(1, input_dropout=self.input_dropout)
        for width in widths_of(self.hidden) or [0]:
            require_count(hidden=width)
