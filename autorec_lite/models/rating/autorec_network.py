"""AutoRec's network and objective (Sedhain, Menon, Sanner and Xie, 2015)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from autorec_lite.models.layers import ACTIVATIONS, drop, hidden_layers
from autorec_lite.sparse import Cells, sampled_product, sparse_times_dense


class Stars(nn.Module):
    """Stretches a bounded activation over the rating scale, one to five stars."""

    def __init__(self, activation: str) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[activation]()
        self.shift, self.stretch = {"sigmoid": (1, 4), "tanh": (3, 2)}[activation]

    def forward(self, outputs: Tensor) -> Tensor:
        return self.shift + self.stretch * self.activation(outputs)


class AutoRecNetwork(nn.Module):
    """h(r) = f(W g(V r + mu) + b), computed at the wanted cells only.

    V is stored transposed, as (d, k) like W, so that each input's weights lie side by side.
    """

    def __init__(
        self,
        d: int,
        hidden: Sequence[int],
        f: str = "identity",
        g: str = "sigmoid",
        input_dropout: float = 0.0,
        hidden_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.V = nn.Parameter(torch.empty(d, hidden[0]))
        self.mu = nn.Parameter(torch.zeros(hidden[0]))
        self.W = nn.Parameter(torch.empty(d, hidden[-1]))
        self.b = nn.Parameter(torch.zeros(d))
        self.f = Stars(f) if f in ("sigmoid", "tanh") else ACTIVATIONS[f]()
        self.g = ACTIVATIONS[g]()
        self.input_dropout, self.hidden_dropout = input_dropout, hidden_dropout
        self.inner = hidden_layers(hidden, g, hidden_dropout)  # empty for one hidden layer

    def encode(self, cells: Cells, r: Tensor) -> Tensor:
        """g(V r + mu) for each row of ratings: (rows, k)."""
        r = drop(r, self.input_dropout, self.training)
        code = self.g(sparse_times_dense(cells, r, self.V) + self.mu)
        return self.inner(drop(code, self.hidden_dropout, self.training))

    def decode(self, cells: Cells, code: Tensor, offset: Tensor | float = 0.0) -> Tensor:
        """f(W code + b) at `cells`: one number per cell."""
        b = self.b.index_select(0, cells.columns)
        return self.f(sampled_product(cells, code, self.W) + b + offset)


def squared_error(
    network: AutoRecNetwork, cells: Cells, r: Tensor, offset: Tensor | float = 0.0
) -> Tensor:
    """||r - h(r)||², summed over the observed ratings. The training loop adds the penalty."""
    h = network.decode(cells, network.encode(cells, r), offset)
    return (r - h).square().sum()


def initialise(network: AutoRecNetwork, weight_scale: float | None) -> None:
    """Draw V and W from N(0, weight_scale²), or with None as `nn.Linear` would."""
    for weights, inputs in ((network.V, len(network.V)), (network.W, network.W.shape[1])):
        if weight_scale is None:
            nn.init.uniform_(weights, -(inputs**-0.5), inputs**-0.5)
        else:
            nn.init.normal_(weights, std=weight_scale)
