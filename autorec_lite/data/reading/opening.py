"""From a path to its contents: archives, workbooks, the size limits and decoding."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
from python_calamine import CalamineError

from autorec_lite.data.notices import notice

MAX_BYTES = 3_000_000_000  # unpacked. ML-32M's ratings take 0.9 GB.
MAX_ROWS = 150_000_000
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


def read_bytes(path: Path, likely_names: tuple[str, ...]) -> bytes:
    """Return the file's unpacked contents. Of a zip's several files, take the likely one."""
    require_size(path.stat().st_size)
    if path.is_char_device():
        raise ValueError("This is a device, not a file.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return _first_sheet(path).encode()
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                return archive.read(_choose_member(archive, likely_names))
        if suffix in COMPRESSED:
            with COMPRESSED[suffix](path) as stream:
                require_size(stream.seek(MAX_BYTES + 1))  # unpacks as it goes, and keeps nothing
                stream.seek(0)
                return stream.read()
    except (*DAMAGE, CalamineError) as error:
        raise ValueError(f"The file is damaged or encrypted ({error}).") from error
    return path.read_bytes()


def decode(data: bytes, encoding: str) -> bytes:
    """Return UTF-8 with no byte-order mark, in which every line ends alike."""
    advice = "Save the file as UTF-8, or give its encoding (--encoding), such as cp1252 or utf-16."
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not {encoding} text. {advice}") from error
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"Line {line} has a NUL character. {advice}")
    return (text if text.endswith("\n") else text + "\n").encode()


def require_size(n_bytes: float, n_rows: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_rows > MAX_ROWS:
        limit = f"{MAX_ROWS:,} rows" if n_rows > MAX_ROWS else f"{MAX_BYTES / 1e9:g} GB, unpacked"
        raise ValueError(f"The file is over the size limit of {limit}. Read a part of it.")


def _first_sheet(path: Path) -> str:
    """As CSV, so that its title rows and header are found like any other file's."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()))
    with pd.ExcelFile(path, "calamine") as book:
        if len(names := book.sheet_names) > 1:
            notice(f"{path} has {len(names)} sheets. Only the first, {names[0]!r}, was read.")
        cells = pd.read_excel(book, header=None, dtype=object, na_filter=False)
    # A workbook keeps 15 digits of a number, so a longer one must not pass for an exact id.
    rounded = cells.map(lambda cell: f"{cell:E}" if type(cell) is int and cell >= 1e15 else cell)
    return rounded.to_csv(header=False, index=False)


def _choose_member(archive: zipfile.ZipFile, likely_names: tuple[str, ...]) -> zipfile.ZipInfo:
    names = {f: PurePosixPath(f.filename).name.lower() for f in archive.filelist if not f.is_dir()}
    files = [f for f, name in names.items() if not name.startswith((".", "readme", "license"))]
    for choices in (files, [f for f in files if names[f].startswith(likely_names)]):
        if len(choices) == 1:
            require_size(choices[0].file_size)
            return choices[0]
    listed = [member.filename for member in files[:10]]
    raise ValueError(f"Cannot tell which of the zip's files to read: {listed}. Unpack it first.")
