import subprocess
import sys

import psutil
import pytest

from autorec_lite.models import memory


@pytest.mark.parametrize(
    ("own", "limit"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/docker/a", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, own, limit):
    (tmp_path / "own").write_text(f"1:cpu:/\n{own}\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / limit).parent.mkdir()
    (tmp_path / limit).write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    assert memory.free_bytes() == pytest.approx(10**8, rel=0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_processs_limit_counts():
    script = """
import psutil, resource
from autorec_lite.models.memory import free_bytes
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
print(free_bytes())
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) == pytest.approx(
        1e8, rel=0.1
    )
