"""From a path to UTF-8 text: archives, the size limit and decoding."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

MAX_BYTES = 3_000_000_000  # unpacked. ML-32M's ratings take 0.9 GB.
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


def read_bytes(path: Path, likely_names: tuple[str, ...]) -> bytes:
    """Return the file's unpacked contents. Of a zip's several files, take the likely one."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError("This is a workbook. Save the sheet as CSV UTF-8.")
    try:
        with _opened(path, likely_names) as stream:
            data = stream.read()
    except DAMAGE as error:
        raise ValueError(f"The archive is damaged or encrypted ({error}).") from error
    _require_size(len(data))
    return data


def decode(data: bytes, encoding: str) -> str:
    """Decode, and drop a byte-order mark."""
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} is not {encoding} text. Save the file as UTF-8, or give its encoding, "
            "such as cp1252 or utf-16."
        ) from error
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"Line {line} has a NUL character. If the file is UTF-16, give encoding.")
    return text


@contextmanager
def _opened(path: Path, likely_names: tuple[str, ...]) -> Iterator[IO[bytes]]:
    _require_size(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            member = _choose_member(archive, likely_names)
            _require_size(member.file_size)
            with archive.open(member) as stream:
                yield stream
    elif suffix in COMPRESSED:
        with COMPRESSED[suffix](path) as stream:
            _require_size(stream.seek(MAX_BYTES + 1))  # unpacks as it goes, and keeps nothing
            stream.seek(0)
            yield stream
    elif path.is_char_device():
        raise ValueError("This is a device, not a file.")
    else:
        with path.open("rb") as stream:
            yield stream


def _choose_member(archive: zipfile.ZipFile, likely_names: tuple[str, ...]) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not PurePosixPath(member.filename).name.lower().startswith((".", "readme", "license"))
    ]
    likely = [f for f in files if PurePosixPath(f.filename).name.lower().startswith(likely_names)]
    for choices in (files, likely):
        if len(choices) == 1:
            return choices[0]
    names = [member.filename for member in files[:10]]
    raise ValueError(f"Cannot tell which of the zip's files to read: {names}. Unpack it first.")


def _require_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"The file is over the size limit of {MAX_BYTES / 1e9:g} GB, unpacked.")
