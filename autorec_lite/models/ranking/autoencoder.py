"""What the ranking autoencoders share: layers, settings, and how they are planned and scored."""

import math
from typing import Annotated, Any

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.layers import drop
from autorec_lite.models.neural import device_of, plan_for
from autorec_lite.models.settings import COUNT, SHARE, widths_of
from autorec_lite.sparse import Cells, from_scipy, sparse_times_dense, without_zeros
from autorec_lite.training import FastLinear, Plan

InputDropout = Annotated[float, SHARE, "the share of a user's clicks that training hides."]
UsersPerStep = Annotated[
    int | None,
    COUNT,
    "about how many users make one step. None: a tenth of them, from 50 to 500, so that an epoch "
    "of a small file still makes several steps.",
]

Negatives = Annotated[
    int | None,
    COUNT,
    "where over four times this many items have no click in a batch, a step scores only a sample "
    "of this size from them. None: always all.",
]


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


def batch_logits(
    way_out: Any, hidden: Tensor, clicks: Cells, negatives: int | None
) -> tuple[Tensor, Cells]:
    """The logits that a loss needs, and the clicks among their columns."""
    is_clicked = clicks.columns.bincount(minlength=clicks.shape[1]) > 0
    others = (~is_clicked).nonzero()[:, 0]
    if negatives is None or len(others) <= 4 * negatives:
        return way_out(hidden), clicks
    sample = others[torch.randperm(len(others), device=others.device)[:negatives]]
    columns = torch.cat([is_clicked.nonzero()[:, 0], sample])
    # A sampled item stands for several, which in both likelihoods multiplies its small odds.
    biases = way_out.bias[columns] + math.log(len(others) / negatives) * ~is_clicked[columns]
    logits = nn.functional.linear(hidden, way_out.weight.index_select(0, columns), biases)
    places = is_clicked.cumsum(0, dtype=torch.int32)[clicks.columns] - 1
    return logits, Cells(clicks.row_starts, places, (len(hidden), len(columns)))


@torch.no_grad()
def start_from_popularity(way_out: nn.Linear, clicks: Ratings) -> None:
    """Start each item's bias at its log-odds, which would take Adam thousands of steps."""
    shares = (clicks.item_counts + 1) / (clicks.n_users + 2)
    way_out.bias.copy_(torch.from_numpy(shares).logit())


@torch.no_grad()
def logits_for(model: Any, history: csr_array) -> Floats:
    return model.network_(from_scipy(history, device_of(model))[0]).cpu().numpy()


def users_per_step(model: Any, clicks: Ratings) -> int:
    return min(model.batch_size or min(max(clicks.n_users // 10, 50), 500), clicks.n_users)


def plan_for_clicks(model: Any, default_epochs: int, **choices: Any) -> Plan:
    return plan_for(
        model, default_epochs, batch_size=users_per_step(model, model.train_), **choices
    )


def floats_for(model: Any, clicks: Ratings) -> int:
    """The weights with Adam's state, and a batch's logits."""
    return (12 * max(widths_of(model.hidden)) + 4 * users_per_step(model, clicks)) * clicks.n_items
