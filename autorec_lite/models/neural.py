"""The base of every model that is trained by gradient steps."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import torch
from scipy.sparse import csr_array
from torch import nn

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.base import Model
from autorec_lite.models.checks import require_amount, require_count
from autorec_lite.training import (
    Checkpoint,
    Loss,
    Plan,
    Validation,
    choose_device,
    folder_for_fit,
    seeded,
    train,
)


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralModel(Model):
    """A model whose `network_` goes through the training loop.

    Args:
        epochs: None lets the model tune itself. Given a number and no validation data, `fit`
            makes exactly that many passes, with no search.
        patience: with validation data, stop after this many epochs without progress.
        batch_size: about how many rows make one step. None: all of them.
        device: "auto" is CUDA where there is one. A fitted model always ends up on the CPU.
        checkpoint: a folder in which training saves its state every minute. The same fit, run
            again, goes on from there to the same result. A fit that finishes removes its files.
    """

    epochs: int | None = None
    patience: int | None = None
    learning_rate: float = 1e-3
    batch_size: int | None = None
    device: str = "auto"
    checkpoint: str | PathLike[str] | None = None

    @abstractmethod
    def _default_epochs(self) -> int: ...

    @abstractmethod
    def _new_network(self) -> nn.Module:
        """Return an untrained network of the right shape for `train_`."""

    @contextmanager
    def _training(self) -> Iterator[None]:
        """Provide a fresh, seeded `network_` on the device for the length of the block."""
        with seeded(self.seed):
            self.network_: Any = self._new_network().to(choose_device(self.device))
            yield
        self.network_.cpu()

    def _train(
        self, matrix: csr_array, loss: Loss, plan: Plan, validation: Validation | None = None
    ) -> None:
        run = self._result_settings(), len(self.train_), plan.label, validation is None
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, *run)
        self.history_ = train(self.network_, matrix, loss, plan, validation, checkpoint)

    def _tune_and_fit(self, train: Ratings, validation: Any, refit_on: Ratings | None) -> Self:
        if (parent := self.checkpoint) is None:
            return super()._tune_and_fit(train, validation, refit_on)
        data = [part and part.fingerprint() for part in (train, validation, refit_on)]
        fit = type(self).__name__, self._result_settings(), data, choose_device(self.device)
        try:
            with folder_for_fit(parent, *fit) as self.checkpoint:
                return super()._tune_and_fit(train, validation, refit_on)
        finally:
            self.checkpoint = parent

    def _device(self) -> torch.device:
        return next(self.network_.parameters()).device

    def _restore(self, state: dict[str, Any]) -> None:
        weights = state.pop("network_")
        super()._restore(state)
        with seeded(self.seed):
            self.network_ = self._new_network().eval()
        self.network_.load_state_dict(weights)

    def _plan(self, **choices: Any) -> Plan:
        shared: dict[str, Any] = {
            "epochs": self.epochs or self._default_epochs(),
            "patience": self.patience,
            "learning_rate": self.learning_rate,
            "batch_size": self.batch_size,
            "label": type(self).__name__,
        }
        return Plan(seed=self.seed, progress=self.progress, **shared | choices)

    def _stops_early(self) -> bool:
        return self.patience is not None

    def _uses_validation(self, train: Ratings) -> bool:
        return True  # for the learning curve in `trials_`, if for nothing else

    def _tunes_unasked(self, train: Ratings) -> bool:
        return self.epochs is None and (self._stops_early() or self._ladder(train) is not None)

    def _check_settings(self) -> None:
        super()._check_settings()
        require_count(epochs=self.epochs, patience=self.patience, batch_size=self.batch_size)
        require_amount(learning_rate=self.learning_rate)
