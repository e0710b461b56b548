"""Which code, libraries and processor produced a row."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import torch

from autorec_lite.studies.plan import Row
from autorec_lite.training import code_hash

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn")


def provenance() -> Row:
    """Return the columns `code`, `commit`, `versions` and `hardware`."""
    return environment() | {"commit": _commit()}


def environment() -> Row:
    """Return the columns that may differ from one computer of a cluster to the next."""
    versions = [f"python {platform.python_version()}", *(f"{n} {version(n)}" for n in LIBRARIES)]
    hardware = f"{torch.cpu.get_capabilities()['cpu_name']} {platform.machine()}, one thread"
    return {"code": code_hash(), "versions": ", ".join(versions), "hardware": hardware}


def _commit() -> str:
    if not (PACKAGE.parent / ".git").exists():
        return f"release {version('autorec-lite')}"
    edited = _git("status", "--porcelain", "--", "*.py")  # rewritten results do not count
    return _git("rev-parse", "--short=10", "HEAD") + ("-dirty" if edited else "")


def _git(*arguments: str) -> str:
    run = subprocess.run(["git", *arguments], cwd=PACKAGE, capture_output=True, text=True)
    return run.stdout.strip()
