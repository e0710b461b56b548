"""Which code, libraries and processor produced a row."""

import hashlib
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import torch

from autorec_lite.studies.plan import Row

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn")
# Everything that a fit runs. Editing any of it empties the resume cache, in effect.
FIT_CODE = ("data/*.py", "sparse.py", "training/*.py", "models/**/*.py", "studies/protocols.py")
SCORING_CODE = ("metrics.py", "evaluation.py")


def provenance() -> Row:
    """Return the columns `code`, `commit`, `versions` and `hardware`."""
    versions = [f"python {platform.python_version()}", *(f"{n} {version(n)}" for n in LIBRARIES)]
    hardware = f"{torch.cpu.get_capabilities()['cpu_name']} {platform.machine()}, one thread"
    if torch.cuda.is_available():
        hardware += f", {torch.cuda.get_device_name()}"
    return {
        "code": _code_hash(),
        "commit": _commit(),
        "versions": ", ".join(versions),
        "hardware": hardware,
    }


def _code_hash() -> str:
    paths = sorted(path for pattern in FIT_CODE + SCORING_CODE for path in PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _commit() -> str:
    if not (PACKAGE.parent / ".git").exists():
        return f"release {version('autorec-lite')}"
    edited = _git("status", "--porcelain", "--", "*.py")  # rewritten results do not count
    return _git("rev-parse", "--short=10", "HEAD") + ("-dirty" if edited else "")


def _git(*arguments: str) -> str:
    run = subprocess.run(["git", *arguments], cwd=PACKAGE, capture_output=True, text=True)
    return run.stdout.strip()
