"""The one training loop: batches, optimiser, early stopping, progress and history."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.utils.data import Sampler
from torchdata import nodes
from tqdm import tqdm

from autorec_lite.sparse import Cells, from_scipy

OptimizerName = Literal["adam", "lbfgs", "rprop"]
Terms = dict[str, Tensor]  # "loss" is minimised; the others are only recorded
Loss = Callable[["Batch", int], Terms]  # of a batch and the epoch, counted from 1
LBFGS_MEMORY = 5
LINE_SEARCH_PASSES = 25


@dataclass(frozen=True)
class Batch:
    """Some rows of a sparse matrix."""

    rows: Tensor
    cells: Cells
    values: Tensor


@dataclass(frozen=True)
class Validation:
    """How to score the network after each epoch."""

    name: str
    score: Callable[[], float]
    higher_is_better: bool = False


@dataclass(frozen=True)
class Plan:
    """How to train."""

    epochs: int
    optimizer: OptimizerName = "adam"
    learning_rate: float = 1e-3
    batch_size: int | None = None  # None: all rows at once
    one_cycle: bool = False  # raise the learning rate, then anneal it to nothing
    penalty: float = 0.0  # lambda: adds `l2_penalty` to the loss
    weight_decay: float = 0.0  # Adam's own, which shrinks the biases too
    patience: int | None = None  # stop after this many epochs with no better validation score
    min_epochs: int = 0  # no earlier epoch counts as the best
    seed: int = 0
    progress: bool = True
    label: str = "training"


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
    matrix: csr_array, batch_size: int | None, seed: int = 0, device: torch.device | str = "cpu"
) -> nodes.Loader:
    """Return a loader of `Batch`es. Each pass over it is one epoch."""

    def load(rows: np.ndarray) -> Batch:
        return Batch(torch.as_tensor(rows, device=device), *from_scipy(matrix[rows], device))

    n_rows = matrix.shape[0]
    sampler = ShuffledBatches(n_rows, batch_size or n_rows, seed)
    if len(sampler) == 1:  # loaded once, so that its transpose is also found once
        return nodes.Loader(nodes.IterableWrapper([load(np.arange(n_rows))]))
    return nodes.Loader(nodes.Mapper(nodes.SamplerWrapper(sampler), load))


def train(
    network: nn.Module,
    matrix: csr_array,
    loss: Loss,
    plan: Plan,
    validation: Validation | None = None,
) -> pd.DataFrame:
    """Minimise `loss(batch, epoch)` over the rows of `matrix`, and return one row per epoch.

    With `validation` and `plan.patience`, the network is left with its best epoch's weights.
    The column `kept` marks the epoch whose weights it has.
    """
    loader = batches(matrix, plan.batch_size, plan.seed, next(network.parameters()).device)
    n_batches = len(ShuffledBatches(matrix.shape[0], plan.batch_size or matrix.shape[0], plan.seed))
    stepper = _Stepper(network, loss, plan, n_batches * plan.epochs)
    best = _BestEpoch(network, validation, plan)
    history, start = [], perf_counter()
    with progress_bar(plan.label, plan.epochs, plan.progress) as bar:
        for epoch in range(1, plan.epochs + 1):
            network.train()
            record = stepper.epoch(loader, epoch)
            network.eval()
            _require_finite(record["loss"], epoch)
            record |= best.validate(epoch)
            history.append({"epoch": epoch, **record, "seconds": perf_counter() - start})
            bar.set_postfix(record, refresh=False)
            bar.update()
            if best.out_of_patience(epoch):
                break
    _require_finite(l2_penalty(network, 1).item(), epoch)  # the last step has no loss after it
    best.restore()
    network.zero_grad()
    return pd.DataFrame(history).assign(kept=lambda rows: rows["epoch"] == (best.epoch or epoch))


@torch.no_grad()
def l2_penalty(network: nn.Module, penalty: float) -> Tensor:
    """(lambda / 2)(||W||² + ||V||² + ...), over every weight matrix. Biases go free."""
    squares = [weights.norm(dim=1).square().sum() for weights in _matrices(network)]
    return penalty / 2 * torch.stack(squares).sum()


def progress_bar(label: str, total: int, show: bool) -> tqdm:
    """Return a bar that clears itself. Setting TQDM_DISABLE=1 hides every bar."""
    hidden: dict[str, Any] = {} if show else {"disable": True}
    return tqdm(desc=label, total=total, leave=False, **hidden)


def choose_device(name: str) -> torch.device:
    """Resolve "auto" to CUDA where there is one, and otherwise to the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}.")
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"device={name!r}, but PyTorch sees no CUDA device. Use device='auto'.")
    return torch.device(name)


def fast_precision(device: torch.device) -> torch.autocast:
    """Run dense layers in bfloat16 where the hardware has it; elsewhere it would be slower."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 matrices natively."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch.enable_grad():
        torch.manual_seed(seed)
        yield


class _Stepper:
    """Takes the optimiser through one epoch.

    The penalty's gradient is lambda W. Adding that directly, which Adam does inside its fused
    update, saves the three passes over every weight that autograd would make.
    """

    def __init__(self, network: nn.Module, loss: Loss, plan: Plan, n_steps: int) -> None:
        self.network, self.loss, self.plan = network, loss, plan
        self.optimizer = _optimizer(network, plan)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda step: _one_cycle((step + 0.5) / n_steps) if plan.one_cycle else 1
        )
        self.terms: Terms = {}
        self.evaluated_at: list[Tensor] = []

    def epoch(self, loader: nodes.Loader, number: int) -> dict[str, float]:
        steps = [self._step(batch, number) for batch in loader]
        means = {name: sum(step[name] for step in steps) / len(steps) for name in steps[0]}
        if self.plan.penalty and self.plan.optimizer == "adam":
            means["loss"] += l2_penalty(self.network, self.plan.penalty).item()
        return means

    def _step(self, batch: Batch, epoch: int) -> dict[str, float]:
        def evaluate() -> Any:
            if not self._already_evaluated():
                self.optimizer.zero_grad()
                self.terms = self.loss(batch, epoch)
                self.terms["loss"].backward()
                if self.plan.optimizer != "adam":
                    self._add_penalty()
            return self.terms["loss"].detach()

        self.optimizer.step(evaluate)
        self.schedule.step()
        return {name: term.item() for name, term in self.terms.items()}

    @torch.no_grad()
    def _add_penalty(self) -> None:
        self.terms["loss"] = self.terms["loss"] + l2_penalty(self.network, self.plan.penalty)
        for weights in _matrices(self.network):
            if weights.grad is not None:
                weights.grad.add_(weights, alpha=self.plan.penalty)

    def _already_evaluated(self) -> bool:
        # L-BFGS opens each step by asking again for the point where its last line search ended.
        if self.plan.optimizer != "lbfgs":
            return False
        point = [weights.detach() for weights in self.network.parameters()]
        if self.evaluated_at and all(map(torch.equal, self.evaluated_at, point)):
            return True
        self.evaluated_at = [weights.clone() for weights in point]
        return False


class _BestEpoch:
    """Scores each epoch and, when there is a patience, remembers the best weights."""

    def __init__(self, network: nn.Module, validation: Validation | None, plan: Plan) -> None:
        self.network, self.validation, self.plan = network, validation, plan
        self.epoch, self.merit = 0, -math.inf
        self.weights: dict[str, Tensor] | None = None

    def validate(self, epoch: int) -> dict[str, float]:
        if self.validation is None:
            return {}
        with torch.no_grad():
            score = self.validation.score()
        merit = score if self.validation.higher_is_better else -score
        if self.plan.patience and epoch >= self.plan.min_epochs and merit > self.merit:
            self.epoch, self.merit, self.weights = epoch, merit, deepcopy(self.network.state_dict())
        return {self.validation.name: score}

    def out_of_patience(self, epoch: int) -> bool:
        return self.weights is not None and epoch - self.epoch == self.plan.patience

    def restore(self) -> None:
        if self.weights is not None:
            self.network.load_state_dict(self.weights)


def _matrices(network: nn.Module) -> list[nn.Parameter]:
    return [weights for weights in network.parameters() if weights.ndim == 2]


def _optimizer(network: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    weights = [weights for weights in network.parameters() if weights.requires_grad]
    if plan.optimizer == "lbfgs":
        return torch.optim.LBFGS(
            weights,
            max_iter=1,
            max_eval=LINE_SEARCH_PASSES,
            history_size=LBFGS_MEMORY,
            line_search_fn="strong_wolfe",
        )
    if plan.optimizer == "rprop":
        return torch.optim.Rprop(weights, plan.learning_rate)
    groups = [
        {"params": _matrices(network), "weight_decay": plan.weight_decay + plan.penalty},
        {"params": [bias for bias in weights if bias.ndim < 2], "weight_decay": plan.weight_decay},
    ]
    return torch.optim.Adam(groups, plan.learning_rate, fused=True)


def _one_cycle(done: float, warm_up: float = 0.3) -> float:
    rise = done / warm_up if done < warm_up else (1 - done) / (1 - warm_up)
    return (1 - math.cos(math.pi * rise)) / 2


def _require_finite(value: float, epoch: int) -> None:
    if not math.isfinite(value):
        raise FloatingPointError(f"Training diverged in epoch {epoch}. Lower learning_rate.")
