"""Two habits of Linux's C libraries that slow a fit down. Changing them changes no result."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import perf_counter, process_time

import psutil
import torch

ON_GLIBC = platform.libc_ver()[0] == "glibc"
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_REUSED, GLIBC_LARGEST_REUSED = 2**28, 2**25  # bytes
SECONDS_PER_LOOK = 0.1


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory until the block ends.

    Each step frees its gradients and asks for them again. glibc would hand them back to the
    system in between, which then clears them page by page.
    """
    _reuse_up_to(LARGEST_REUSED)
    try:
        yield
    finally:
        _reuse_up_to(GLIBC_LARGEST_REUSED)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """While other programs need our cores, make PyTorch's waiting threads sleep and not spin.

    A spinning thread takes the core from the one that it waits for. OMP_WAIT_POLICY=PASSIVE cures
    that, but must be set before PyTorch loads, and slows an idle machine. GNU OpenMP also stops
    spinning whenever it has more threads than cores, so we give it some that do nothing.
    """
    done = Event()
    if ON_GLIBC and torch.get_num_threads() > 1:
        Thread(target=_watch, args=(done, torch.get_num_threads()), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _reuse_up_to(n_bytes: int) -> None:
    if ON_GLIBC:
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, n_bytes)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * n_bytes)
        libc.malloc_trim(0)


def _watch(done: Event, n_threads: int) -> None:
    cores = os.sched_getaffinity(0)

    def crowded() -> bool:
        others, start = _others_seconds(cores), perf_counter()
        if done.wait(SECONDS_PER_LOOK):
            return False
        taken = (_others_seconds(cores) - others) / (perf_counter() - start)
        return taken > len(cores) - n_threads + 0.3

    while not done.is_set():
        if crowded() and crowded():  # twice, since the system counts in coarse ticks
            calm = Event()
            for _ in range(len(cores) // n_threads):
                Thread(target=_hold_idle_team, args=(calm,), daemon=True).start()
            while crowded() or crowded():
                pass
            calm.set()


def _others_seconds(cores: set[int]) -> float:
    times = [time for core, time in enumerate(psutil.cpu_times(percpu=True)) if core in cores]
    return sum(time.user + time.system for time in times) - process_time()


def _hold_idle_team(calm: Event) -> None:
    torch.zeros(2**20).neg_()  # large enough to start a team, which lives as long as this thread
    calm.wait()
