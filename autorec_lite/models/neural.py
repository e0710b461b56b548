"""The door through which every network is trained, ours or a reader's, and its settings.

A model that uses it has the settings below, and a method `_new_network`.
"""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Annotated, Any

import numpy as np
import torch
from scipy.sparse import csr_array

from autorec_lite.models.settings import AMOUNT, COUNT, FLAG, Rule
from autorec_lite.training import Checkpoint, Loss, Plan, Validation, choose_device, seeded, train

PATH = Rule("a folder's path", lambda value: isinstance(value, str | PathLike))

Epochs = Annotated[
    int | None,
    COUNT,
    "passes over the data. Given a number and no validation data, `fit` makes exactly that many, "
    "with no search.",
]
Patience = Annotated[
    int | None, COUNT, "stop after this many epochs with no better validation score. None: never."
]
LearningRate = Annotated[float, AMOUNT, "the optimiser's step size."]
OneCycle = Annotated[bool, FLAG, "raise the learning rate, and then anneal it to nothing."]
WeightDecay = Annotated[float, AMOUNT, "Adam's pull of every weight and bias towards zero."]
Device = Annotated[
    str | torch.device,
    'where to train. "auto" is CUDA where PyTorch can use it. A fitted model is on the CPU.',
]
CheckpointFolder = Annotated[
    str | PathLike[str] | None,
    PATH,
    "a folder in which training saves its state every minute. The same fit, run again, goes on "
    "from there. A fit that finishes removes its files.",
]


def fit_network(
    model: Any,
    rows: csr_array,
    loss: Loss,
    plan: Plan,
    validation: Validation | None,
    prepare: Callable[[], None] | None = None,
) -> None:
    """Give `model` a fresh, seeded `network_`, let `prepare` start it off, and train it."""
    device = choose_device(model.device)
    with seeded(model.seed, device):
        model.network_ = model._new_network().to(device)
        if prepare:
            prepare()
        train_further(model, rows, loss, plan, validation)
    model.network_.cpu()
    if validation and plan.patience:
        model.chosen_["epochs"] = model.history_.query("kept")["epoch"].item()


def train_further(
    model: Any, rows: csr_array, loss: Loss, plan: Plan, validation: Validation | None = None
) -> None:
    # The fit's hash covers the reader's code, so a run needs only what tuning may have changed.
    numbers = {name: v for name, v in model._result_settings().items() if np.isscalar(v)}
    run = numbers, plan.label, rows.nnz, validation is None
    checkpoint = model.checkpoint and Checkpoint(model.checkpoint, *run)
    model.history_ = train(model.network_, rows, loss, plan, validation, checkpoint)


def plan_for(model: Any, default_epochs: int, **choices: Any) -> Plan:
    """Return the plan that the model's settings describe, with these choices on top."""
    shared = ("patience", "learning_rate", "batch_size", "seed", "progress")
    settings = {name: getattr(model, name) for name in shared}
    plan = Plan(model.epochs or default_epochs, label=type(model).__name__, **settings)
    return replace(plan, **choices)


def device_of(model: Any) -> torch.device:
    return next(model.network_.parameters()).device
