"""A fit's state on disk, so that one that is stopped resumes to the same result."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic
from typing import Any

import torch

from autorec_lite.data.files import atomic_write

SECONDS_BETWEEN_SAVES = 60.0
PACKAGE = Path(__file__).parents[1]
FIT_CODE = ("data/**/*.py", "sparse.py", "training/*.py", "models/**/*.py", "studies/protocols.py")
SCORING_CODE = ("metrics.py", "evaluation.py")


@cache
def code_hash() -> str:
    """A hash of all the code that a fit runs, as this process first found it."""
    paths = sorted(path for pattern in FIT_CODE + SCORING_CODE for path in PACKAGE.glob(pattern))
    return _hash([path.read_text("utf-8") for path in paths])[:12]


@contextmanager
def folder_for_fit(parent: str | PathLike[str], *identity: object) -> Iterator[Path]:
    """Yield a folder that no other fit, or other code, can share. Remove it if the block ends."""
    folder = Path(parent) / f"fit-{_hash([*identity, code_hash(), torch.__version__])}"
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(folder)


class Checkpoint:
    """The file of one of a fit's runs: a trial, the refit, or pretraining."""

    def __init__(self, folder: str | PathLike[str], *identity: object) -> None:
        self.path = Path(folder) / f"{_hash(identity)}.checkpoint"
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


def _hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
