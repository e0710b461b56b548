"""What a model hands to the training loop: a loss, a plan, and a way to score each epoch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor

from autorec_lite.training.batching import Batch

OptimizerName = Literal["adam", "lbfgs", "rprop"]
Terms = dict[str, Tensor]  # "loss" is minimised; the others are only recorded
Loss = Callable[[Batch, int], Terms]  # of a batch and the epoch, counted from 1


@dataclass(frozen=True)
class Validation:
    """How to score the network after each epoch."""

    name: str
    score: Callable[[], float]
    higher_is_better: bool = False
    data: Any = None  # what is scored, for a model that hands it on to others

    def error(self, score: float | None = None) -> float:
        """A score, or else the present one, turned so that lower is better."""
        score = self.score() if score is None else score
        return -score if self.higher_is_better else score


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
