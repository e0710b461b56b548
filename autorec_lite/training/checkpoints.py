"""A fit's state on disk, so that one that is stopped resumes to the same result."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic
from typing import Any

import torch

from autorec_lite.data.files import atomic_write
from autorec_lite.training.hardware import choose_device
from autorec_lite.training.identity import OwnCode, code_hash, short_hash

SECONDS_BETWEEN_SAVES = 60.0


@contextmanager
def resumable(model: Any, *data: Any) -> Iterator[dict[str, Path]]:
    """Yield the `checkpoint` setting for this fit's runs. If the block ends, remove their files.

    Only an equal fit has the same files, and it would write the same states in them.
    """
    if getattr(model, "checkpoint", None) is None or not hasattr(model, "_new_network"):
        yield {}
        return
    code = OwnCode(model).hash, code_hash(), torch.__version__, choose_device(model.device)
    name = f"fit-{short_hash([code, [part and part.fingerprint() for part in data]])}"
    (folder := Path(model.checkpoint)).mkdir(parents=True, exist_ok=True)
    yield {"checkpoint": folder / name}
    for path in folder.glob(f"{name}-*.checkpoint"):
        path.unlink(missing_ok=True)


class Checkpoint:
    """The file of one of a fit's runs: a trial, the refit, or pretraining."""

    def __init__(self, prefix: str | PathLike[str], *identity: object) -> None:
        self.path = Path(f"{prefix}-{short_hash(identity)}.checkpoint")
        self.saved_at = monotonic()

    def is_due(self) -> bool:
        return monotonic() - self.saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any], device: torch.device) -> None:
        """Store `state`, and the random state from which the next epoch will draw."""
        on_gpu = torch.cuda.get_rng_state(device) if device.type == "cuda" else None
        with atomic_write(self.path, RuntimeError) as draft:
            torch.save((state, torch.get_rng_state(), on_gpu), draft)
        self.saved_at = monotonic()

    def resume(self, device: torch.device) -> dict[str, Any] | None:
        """Put the random state back and return what was saved, if anything was."""
        try:
            state, on_cpu, on_gpu = torch.load(self.path, weights_only=True)
        except FileNotFoundError:
            return None
        except (RuntimeError, OSError, EOFError, UnpicklingError) as error:
            raise ValueError(f"The checkpoint {self.path} is damaged. Remove it.") from error
        torch.set_rng_state(on_cpu)
        if on_gpu is not None:
            torch.cuda.set_rng_state(on_gpu, device)
        return state
