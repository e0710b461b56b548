"""The one training loop, and its parts: plan, batches, optimiser, checkpoints and hardware."""

from autorec_lite.training.batching import Batch, ShuffledBatches, batches
from autorec_lite.training.checkpoints import Checkpoint, resumable
from autorec_lite.training.hardware import (
    FastLinear,
    choose_device,
    fast_precision,
    has_bfloat16,
    reuse_freed_memory,
    seeded,
)
from autorec_lite.training.identity import OwnCode, code_hash
from autorec_lite.training.loop import progress_bar, train
from autorec_lite.training.plan import Loss, OptimizerName, Plan, Terms, Validation
from autorec_lite.training.stepping import l2_penalty

__all__ = [
    "Batch",
    "Checkpoint",
    "FastLinear",
    "Loss",
    "OptimizerName",
    "OwnCode",
    "Plan",
    "ShuffledBatches",
    "Terms",
    "Validation",
    "batches",
    "choose_device",
    "code_hash",
    "fast_precision",
    "has_bfloat16",
    "l2_penalty",
    "progress_bar",
    "resumable",
    "reuse_freed_memory",
    "seeded",
    "train",
]
