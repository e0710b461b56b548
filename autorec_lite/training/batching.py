"""The rows of a sparse matrix in seeded batches, through torchdata."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.utils.data import Sampler
from torchdata import nodes

from autorec_lite.sparse import Cells, from_scipy


@dataclass(frozen=True)
class Batch:
    """Some rows of a sparse matrix."""

    rows: Tensor
    cells: Cells
    values: Tensor


class ShuffledBatches(Sampler[np.ndarray]):
    """Every row once per epoch, in batches of equal size and an order fixed by seed and epoch."""

    def __init__(self, n_rows: int, batch_size: int, seed: int) -> None:
        self.n_rows, self.batch_size, self.seed, self.epoch = n_rows, batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return max(round(self.n_rows / self.batch_size), 1)

    def __iter__(self) -> Iterator[np.ndarray]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.n_rows)
        return iter(np.array_split(order, len(self)))


def batches(
    matrix: csr_array,
    batch_size: int | None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    epochs_done: int = 0,
) -> nodes.Loader:
    """Return a loader of `Batch`es. Each pass over it is one epoch."""

    def load(rows: np.ndarray) -> Batch:
        return Batch(torch.as_tensor(rows, device=device), *from_scipy(matrix[rows], device))

    n_rows = matrix.shape[0]
    sampler = ShuffledBatches(n_rows, batch_size or n_rows, seed)
    if len(sampler) == 1:  # loaded once, so that its transpose is also found once
        return nodes.Loader(nodes.IterableWrapper([load(np.arange(n_rows))]))
    return nodes.Loader(nodes.Mapper(nodes.SamplerWrapper(sampler, epochs_done), load))
