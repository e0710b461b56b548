import threading
import time
from itertools import count

import pytest
import torch

from autorec_lite.training import runtime


def wait_for(n_threads):
    deadline = time.monotonic() + 10
    while threading.active_count() != n_threads and time.monotonic() < deadline:
        time.sleep(0.01)
    return threading.active_count() == n_threads


@pytest.mark.skipif(not runtime.ON_GLIBC, reason="only GNU OpenMP is treated so")
def test_idle_threads_come_with_a_crowd_and_go_with_it(monkeypatch):
    crowd, clock = [True], count(step=100)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(runtime.os, "sched_getaffinity", lambda pid: {0, 1})
    monkeypatch.setattr(runtime, "SECONDS_PER_LOOK", 0.005)
    monkeypatch.setattr(runtime, "_others_seconds", lambda cores: next(clock) if crowd else 0)
    before = threading.active_count()
    with runtime.sharing_cores():
        assert wait_for(before + 2)
        crowd.clear()
        assert wait_for(before + 1)
    assert wait_for(before)
