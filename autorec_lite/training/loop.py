"""The loop over epochs: early stopping, progress, history and resuming."""

import math
import sys
from copy import deepcopy
from time import perf_counter
from typing import Any

import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from tqdm import tqdm

from autorec_lite.training.batching import ShuffledBatches, batches
from autorec_lite.training.checkpoints import Checkpoint
from autorec_lite.training.plan import Loss, Plan, Validation
from autorec_lite.training.stepping import Stepper


def train(
    network: nn.Module,
    matrix: csr_array,
    loss: Loss,
    plan: Plan,
    validation: Validation | None = None,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """Minimise `loss(batch, epoch)` over the rows of `matrix`, and return one row per epoch.

    With `validation` and `plan.patience`, the network is left with its best epoch's weights.
    The column `kept` marks the epoch whose weights it has.
    """
    device, n_rows = next(network.parameters()).device, matrix.shape[0]
    n_steps = plan.epochs * len(ShuffledBatches(n_rows, plan.batch_size or n_rows, plan.seed))
    stepper, log = Stepper(network, loss, plan, n_steps), _Log(network, validation, plan)
    parts: dict[str, Any] = {"network": network, "optimizer": stepper.optimizer}
    parts |= {"schedule": stepper.schedule, "log": log}
    if checkpoint and (saved := checkpoint.resume(device)):
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    loader = batches(matrix, plan.batch_size, plan.seed, device, log.epoch)
    with progress_bar(plan.label, plan.epochs, plan.progress) as bar:
        bar.update(log.epoch)
        while not log.finished():
            network.train()
            terms = stepper.epoch(loader, log.epoch + 1)
            network.eval()
            bar.set_postfix(log.add(terms), refresh=False)
            bar.update()
            if checkpoint and (checkpoint.is_due() or log.finished()):
                checkpoint.save({name: part.state_dict() for name, part in parts.items()}, device)
    for weights in network.parameters():  # the last step has no loss after it
        _require_finite(weights.detach().norm().item(), log.epoch)
    network.eval().zero_grad()
    return log.close()


def progress_bar(label: str, total: int, show: bool) -> tqdm:
    """Return a bar that clears itself. Setting TQDM_DISABLE=1 hides every bar."""
    hidden: dict[str, Any] = {} if show else {"disable": True}
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")  # which paints stderr red
    stream = sys.stdout if in_notebook else sys.stderr
    return _Bar(desc=label, total=total, leave=False, file=stream, **hidden)


class _Bar(tqdm):
    monitor_interval = 0  # or tqdm would leave a thread running


class _Log:
    """Records and scores each epoch and, when there is a patience, keeps the best weights."""

    def __init__(self, network: nn.Module, validation: Validation | None, plan: Plan) -> None:
        self.network, self.validation, self.plan = network, validation, plan
        self.rows: list[dict[str, float]] = []
        self.best_epoch, self.merit = 0, -math.inf
        self.weights: dict[str, Tensor] | None = None
        self.start = perf_counter()

    @property
    def epoch(self) -> int:
        return len(self.rows)

    def add(self, terms: dict[str, float]) -> dict[str, float]:
        epoch = self.epoch + 1
        _require_finite(terms["loss"], epoch)
        record = terms | self._validate(epoch)
        self.rows.append({"epoch": epoch, **record, "seconds": perf_counter() - self.start})
        return record

    def finished(self) -> bool:
        stalled = self.weights is not None and self.epoch - self.best_epoch == self.plan.patience
        return stalled or self.epoch == self.plan.epochs

    def close(self) -> pd.DataFrame:
        if self.weights is not None:
            self.network.load_state_dict(self.weights)
        history = pd.DataFrame(self.rows)
        return history.assign(kept=history["epoch"] == (self.best_epoch or self.epoch))

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rows", "best_epoch", "merit", "weights")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.start = perf_counter() - self.rows[-1]["seconds"]

    @torch.no_grad()
    def _validate(self, epoch: int) -> dict[str, float]:
        if self.validation is None:
            return {}
        score = float(self.validation.score())
        merit = -self.validation.error(score)
        if self.plan.patience and epoch >= self.plan.min_epochs and merit > self.merit:
            self.best_epoch, self.merit = epoch, merit
            self.weights = deepcopy(self.network.state_dict())
        return {self.validation.name: score}


def _require_finite(value: float, epoch: int) -> None:
    if not math.isfinite(value):
        raise FloatingPointError(f"Training diverged in epoch {epoch}. Lower learning_rate.")
