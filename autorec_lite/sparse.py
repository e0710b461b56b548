"""The two differentiable sparse products that every autoencoder here is made of.

`sparse_times_dense` reads only the observed inputs and `sampled_product` writes only the
observed outputs. The gradient of each is made of the same two products, so the work of a whole
training step follows the number of ratings and not the size of the matrix.
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

# A strip this wide of a weight matrix stays in the processor's cache while its rows are gathered.
STRIP_WIDTH = 128
STRIP_REUSE = 10  # reads of each row
CACHED_FLOATS = 400_000
ON_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"


@dataclass(frozen=True, eq=False)
class Cells:
    """Which cells of a matrix are observed, row by row. Values travel beside it as one vector."""

    row_starts: Tensor  # (rows + 1,)
    columns: Tensor  # (cells,)
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each cell."""
        return torch.repeat_interleave(self.row_starts.diff(), output_size=len(self))

    @cached_property
    def flat(self) -> Tensor:
        """Each cell's place in the flattened dense matrix."""
        return self.columns.long().add(self.rows, alpha=self.shape[1])

    @cached_property
    def transposed(self) -> tuple["Cells", Tensor]:
        """The same cells listed column by column, and the order that takes values there."""
        positions = np.arange(len(self), dtype=np.int32)
        layout = (positions, self.columns.cpu().numpy(), self.row_starts.cpu().numpy())
        flipped = csr_array(layout, shape=self.shape).T.tocsr()
        device = self.columns.device
        return _cells_of(flipped, device), torch.as_tensor(flipped.data, device=device)


def from_scipy(matrix: csr_array, device: torch.device | str = "cpu") -> tuple[Cells, Tensor]:
    """Return a matrix's observed cells and their values. A stored zero is observed."""
    values = torch.tensor(matrix.data, dtype=torch.float32, device=device)
    return _cells_of(matrix, device), values


def from_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], device: torch.device
) -> tuple[Cells, np.ndarray]:
    """Return the distinct cells among (row, column) pairs, and each pair's place in them."""
    keys, places = np.unique(rows.astype(np.int64) * shape[1] + columns, return_inverse=True)
    return _cells_of(csr_array((keys, np.divmod(keys, shape[1])), shape=shape), device), places


def without_zeros(cells: Cells, values: Tensor) -> tuple[Cells, Tensor]:
    """Leave out the cells that hold zero, as after dropout. They add nothing to a product."""
    kept = torch.as_tensor(np.flatnonzero(values.cpu().numpy() != 0), device=values.device)
    row_starts = torch.searchsorted(kept, cells.row_starts, out_int32=True)
    return Cells(row_starts, cells.columns.take(kept), cells.shape), values.take(kept)


def sparse_times_dense(cells: Cells, values: Tensor, dense: Tensor) -> Tensor:
    """Return `R @ dense`, where R holds `values` at `cells`: (n, d) @ (d, k) -> (n, k)."""
    return _SparseTimesDense.apply(cells, values, dense)


def sampled_product(cells: Cells, left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right.T` at `cells` only: (n, k) and (d, k) -> (cells,)."""
    return _SampledProduct.apply(cells, left, right)


def gram(left: csr_array, right: csr_array) -> np.ndarray:
    """Return `left.T @ right` as a dense array, making only a strip of `right` dense at a time."""
    cells, values = from_scipy(left.T.tocsr())
    by_column = right.astype(np.float32).tocsc()
    product = torch.empty(left.shape[1], right.shape[1])
    for start in range(0, right.shape[1], STRIP_WIDTH):
        strip = torch.from_numpy(by_column[:, start : start + STRIP_WIDTH].toarray(order="C"))
        product[:, start : start + STRIP_WIDTH] = _gather(cells, values, strip)
    return product.numpy()


class _SparseTimesDense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, cells: Cells, values: Tensor, dense: Tensor) -> Tensor:
        ctx.cells = cells
        ctx.save_for_backward(values, dense)
        return _gather(cells, values, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor]:
        values, dense = ctx.saved_tensors
        for_values = _sample(ctx.cells, gradient, dense) if ctx.needs_input_grad[1] else None
        return None, for_values, _gather_transposed(ctx.cells, values, gradient)


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, cells: Cells, left: Tensor, right: Tensor) -> Tensor:
        ctx.cells = cells
        ctx.save_for_backward(left, right)
        sample = _sample_for_training if left.requires_grad else _sample
        return sample(cells, left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        for_left = _gather(ctx.cells, gradient, right)
        return None, for_left, _gather_transposed(ctx.cells, gradient, left)


def _cells_of(matrix: csr_array, device: torch.device | str) -> Cells:
    row_starts = torch.tensor(matrix.indptr, dtype=torch.int32, device=device)
    columns = torch.tensor(matrix.indices, dtype=torch.int32, device=device)
    return Cells(row_starts, columns, matrix.shape)


def _gather(cells: Cells, values: Tensor, dense: Tensor) -> Tensor:
    # A weighted embedding bag is this product, and runs several times faster than `csr @ dense`.
    sums = [
        embedding_bag(
            rows_to_read,
            strip,
            cells.row_starts,
            mode="sum",
            per_sample_weights=values.detach().contiguous(),
            include_last_offset=True,
        )
        for rows_to_read, strip in _strips(cells, dense.detach().contiguous())
    ]
    return torch.cat(sums, dim=1) if len(sums) > 1 else sums[0]


def _strips(cells: Cells, dense: Tensor) -> Iterable[tuple[Tensor, Tensor]]:
    """Cutting pays only for a matrix that outgrows the cache, and whose rows are read often."""
    if not _outgrows_cache(dense) or len(cells) < STRIP_REUSE * len(dense):
        return [(cells.columns, dense)]
    if ON_AVX2:  # its registers hold only half a strip, and fill faster from an aligned copy
        return ((cells.columns, half.contiguous()) for half in dense.split(STRIP_WIDTH // 2, dim=1))
    fewest = math.ceil(dense.shape[1] / STRIP_WIDTH)
    n = next((n for n in range(fewest, 2 * fewest + 1) if dense.shape[1] % n == 0), 1)
    # Row n u + s of this view is strip s of row u, so the strips need no copying.
    pieces, firsts = dense.view(-1, dense.shape[1] // n), cells.columns * n
    return ((firsts, pieces[strip:]) for strip in range(n))


def _outgrows_cache(dense: Tensor) -> bool:
    return dense.is_cpu and dense.numel() > CACHED_FLOATS


def _gather_transposed(cells: Cells, values: Tensor, dense: Tensor) -> Tensor:
    transposed, order = cells.transposed
    return _gather(transposed, values.index_select(0, order), dense)


def _sample(cells: Cells, left: Tensor, right: Tensor) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        pattern = torch.sparse_csr_tensor(
            cells.row_starts, cells.columns, left.new_zeros(len(cells)), cells.shape
        )
    torch.sparse.sampled_addmm(pattern, left.contiguous(), right.contiguous().T, out=pattern)
    return pattern.values()


def _sample_for_training(cells: Cells, left: Tensor, right: Tensor) -> Tensor:
    """Read the larger matrix once, in order. The backward pass needs the transpose anyway."""
    if len(right) <= len(left) or not _outgrows_cache(right):
        return _sample(cells, left, right)
    transposed, order = cells.transposed
    return left.new_empty(len(cells)).put_(order.long(), _sample(transposed, right, left))
