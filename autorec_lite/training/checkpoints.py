"""A run's state on disk, so that a fit that is stopped resumes to the same result."""

import hashlib
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic
from typing import Any

import torch

from autorec_lite.data.files import atomic_write

SECONDS_BETWEEN_SAVES = 60.0


class Checkpoint:
    """One run's file in `folder`. Its name is a hash of `identity`, so no other run can read it."""

    def __init__(self, folder: str | PathLike[str], *identity: object) -> None:
        key = repr([*identity, version("autorec-lite"), version("torch")])
        self.path = Path(folder) / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.checkpoint"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.saved_at = monotonic()

    def is_due(self) -> bool:
        return monotonic() - self.saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any], device: torch.device) -> None:
        """Store `state`, and the random state from which the next epoch will draw."""
        on_gpu = torch.cuda.get_rng_state(device) if device.type == "cuda" else None
        with atomic_write(self.path) as draft:
            torch.save((state, torch.get_rng_state(), on_gpu), draft)
        self.saved_at = monotonic()

    def resume(self, device: torch.device) -> dict[str, Any] | None:
        """Put the random state back and return what was saved, if anything was."""
        if not self.path.exists():
            return None
        try:
            state, on_cpu, on_gpu = torch.load(self.path, weights_only=True)
        except (RuntimeError, OSError, EOFError, UnpicklingError) as error:
            raise ValueError(f"The checkpoint {self.path} is damaged. Remove it.") from error
        torch.set_rng_state(on_cpu)
        if on_gpu is not None:
            torch.cuda.set_rng_state(on_gpu, device)
        return state
