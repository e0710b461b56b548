"""The one training loop, and its parts: plan, batches, optimiser, checkpoints and hardware."""

from autorec_lite.training.batching import Batch, ShuffledBatches, batches
from autorec_lite.training.checkpoints import Checkpoint, code_hash, folder_for_fit
from autorec_lite.training.hardware import (
    FastLinear,
    choose_device,
    fast_precision,
    has_bfloat16,
    seeded,
)
from autorec_lite.training.loop import progress_bar, train
from autorec_lite.training.plan import Loss, OptimizerName, Plan, Terms, Validation
from autorec_lite.training.runtime import reusing_memory, sharing_cores
from autorec_lite.training.stepping import l2_penalty

__all__ = [
    "Batch",
    "Checkpoint",
    "FastLinear",
    "Loss",
    "OptimizerName",
    "Plan",
    "ShuffledBatches",
    "Terms",
    "Validation",
    "batches",
    "choose_device",
    "code_hash",
    "fast_precision",
    "folder_for_fit",
    "has_bfloat16",
    "l2_penalty",
    "progress_bar",
    "reusing_memory",
    "seeded",
    "sharing_cores",
    "train",
]
