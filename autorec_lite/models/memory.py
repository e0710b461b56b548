"""Refusing a fit that would not fit, before any of it starts."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from autorec_lite.data.ratings import Ratings

FLOAT_BYTES = 4
FULL_ENOUGH = 1 / 8  # a row with this share of its cells filled is quicker to keep whole
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(n_floats: float, purpose: str) -> None:
    needed, free = n_floats * FLOAT_BYTES, free_bytes()
    if needed > free:
        raise MemoryError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "are free. Use a smaller model, or drop the rarest items and users."
        )


def reach_of(data: Ratings) -> np.ndarray:
    """For each item, the most items that it could share a user with."""
    totals = np.bincount(data.item_indices, data.user_counts[data.user_indices], data.n_items)
    return np.minimum(totals, data.n_items).astype(np.int64)


def free_bytes() -> int:
    """The least of what the computer, our container and our process's own limits leave."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available, *(limit - used.rss for limit in _group_limits())]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(min(room), 0)


def _group_limits() -> list[int]:
    """The limits of our control group and those above it, in both of Linux's layouts."""
    limits = []
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for group in (Path(path), *Path(path).parents) if controller in ("", "memory") else ():
            with suppress(OSError, ValueError):  # no such group in here, or "max"
                limits.append(
                    int((GROUPS / controller / group.relative_to("/") / name).read_text())
                )
    return limits
