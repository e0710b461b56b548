"""Pieces that the rating and the ranking autoencoders share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autorec_lite.models.settings import WHOLE
from autorec_lite.training import Batch, Plan, Terms, train

PretrainEpochs = Annotated[
    int, WHOLE, "first train mirrored layers, such as (500, 250, 500), pair by pair for this long."
]
ACTIVATIONS: dict[str, type[nn.Module]] = {
    "identity": nn.Identity,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
}


def hidden_layers(widths: Sequence[int], activation: str, dropout: float = 0.0) -> nn.Sequential:
    """Return the layers that lead from the first of these widths to the last."""
    layers = [
        nn.Sequential(nn.Linear(*sizes), ACTIVATIONS[activation](), nn.Dropout(dropout))
        for sizes in pairwise(widths)
    ]
    return nn.Sequential(*layers)


def drop(values: Tensor, share: float, training: bool) -> Tensor:
    """The same as PyTorch's dropout, and faster on a CPU."""
    if not (training and share):
        return values
    return values * torch.rand_like(values).ge_(share).div_(1 - share)


def pretrain_inner_layers(
    layers: nn.Sequential, codes: Tensor, plan: Plan, corruption: float = 0.0
) -> None:
    """Teach each mirrored pair of layers, from the outside in, to restore the codes around it."""
    for depth in range(len(layers) // 2):
        pair = nn.Sequential(layers[depth], layers[-1 - depth])
        _learn_to_restore(pair, codes, plan, corruption)
        codes = pair[0](codes).detach()


def require_mirrored(widths: Sequence[int]) -> None:
    """Layer-wise pretraining pairs each layer on the way in with one on the way out."""
    if len(widths) % 2 == 0 or list(widths) != list(reversed(widths)):
        raise ValueError(f"Pretraining needs mirrored layers like (500, 250, 500), not {widths}.")


def _learn_to_restore(pair: nn.Module, codes: Tensor, plan: Plan, corruption: float) -> None:
    def loss(batch: Batch, epoch: int) -> Terms:
        clean = codes[batch.rows]
        return {"loss": (pair(drop(clean, corruption, True)) - clean).square().sum(dim=1).mean()}

    train(pair, csr_array((len(codes), 1)), loss, plan)  # only the batches' row numbers are used
