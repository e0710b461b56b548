"""Writing a file so that it is either whole or not there."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

MARK_WITHIN = 2**14  # bytes


@contextmanager
def atomic_write(path: str | PathLike[str], failure: type[Exception] = OSError) -> Iterator[Path]:
    """Yield a draft's path. The draft replaces `path`, and takes its mode, if the block finishes.

    `failure` is what the writer raises in place of OSError, as when the disk is full.
    """
    target = require_writable(path)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
            draft = Path(folder) / target.name
            yield draft
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
    except (OSError, failure) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise OSError(
            f"Cannot write {path} ({cause}). Free some space, or choose another folder."
        ) from None


def require_replaceable(path: str | PathLike[str], kind: str, mark: bytes) -> None:
    """Refuse to replace a file, unless it is empty or has the pattern `mark` near an end."""
    target = require_writable(path)
    if target.exists() and (size := target.stat().st_size):
        with target.open("rb") as file:
            start = file.read(MARK_WITHIN)
            file.seek(max(size - MARK_WITHIN, 0))
            if not any(re.search(mark, end) for end in (start, file.read())):
                raise FileExistsError(
                    f"Will not overwrite {path}, which is not {kind}. Choose another name."
                )


def require_writable(path: str | PathLike[str]) -> Path:
    """Refuse a path that cannot become a file, and return it with links resolved."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")
    return target
