"""A file as a table of named roles, which keeps count of the rows that cannot be read."""

import json
import re
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd
import pyarrow
from pyarrow import parquet

from autorec_lite.data.reading import columns
from autorec_lite.data.reading.columns import Choices, looks_numeric
from autorec_lite.data.reading.layout import Layout, find_layout
from autorec_lite.data.reading.opening import WORKBOOKS, decode, read_bytes, require_size
from autorec_lite.data.reading.parsing import is_blank, parse


@dataclass
class Table:
    """A column per role, indexed by line or row number. `names` are the file's for each role."""

    frame: pd.DataFrame
    names: dict[str, list[str]]
    layout: Layout | None = None
    n_bad: int = 0
    faults: dict[int, str] = field(default_factory=dict)  # the first bad row of each kind

    def where(self, number: int) -> str:
        return f"{'Line' if self.layout else 'Row'} {number}"

    def reject(self, numbers: pd.Index, cause: str) -> None:
        """Take bad rows out. `cause` says what is wrong with the first."""
        if len(numbers):
            self.frame = self.frame.drop(numbers, errors="ignore")
            self.n_bad += len(numbers)
            self.faults[numbers[0]] = self.where(numbers[0]) + cause


def read_table(path: Path, choices: Choices, encoding: str, likely: tuple[str, ...]) -> Table:
    """Read the roles in `choices`. `likely` are the names to look for in a zip."""
    data = read_bytes(path, likely)
    if data.startswith(b"PAR1"):
        try:
            return _read_parquet(pyarrow.BufferReader(data), choices)
        except (pyarrow.ArrowException, OSError, StopIteration) as error:
            raise ValueError(f"The Parquet file is damaged or empty ({error}).") from error
    data = decode(data, "utf-8" if path.suffix.lower() in WORKBOOKS else encoding)
    require_size(len(data), data.count(b"\n"))
    if start := re.match(rb'\s*(\[?)\s*\{\s*"', data):
        records = _json(data) if start[1] else map(_json, data.strip().splitlines())
        frame = pd.DataFrame([record if isinstance(record, dict) else {} for record in records])
        return _numbered(frame, _names_by_role(frame.head(100), choices))
    return _read_text(data, find_layout(data, choices), choices)


def _json(text: bytes) -> Any:
    """Numbers stay text, so that no id is rounded. What is not JSON becomes a bad row."""
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except ValueError:
        return []


def _read_parquet(source: pyarrow.BufferReader, choices: Choices) -> Table:
    flat = [column.name for column in parquet.read_schema(source) if not column.type.num_fields]
    file = parquet.ParquetFile(source, read_dictionary=flat)
    head, n_rows = next(file.iter_batches(100)), file.metadata.num_rows
    names = _names_by_role(sample := head.to_pandas(ignore_metadata=True), choices)
    needed = [found[0] for found in names.values()]
    # The file's own record of its size counts a repeated text only once.
    require_size(len(sample[needed].to_csv(index=False)) / len(sample) * n_rows, n_rows)
    frame = file.read(needed).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return _numbered(frame, names)


def _names_by_role(head: pd.DataFrame, choices: Choices) -> dict[str, list[str]]:
    sample = [list(map(str, cells.dropna())) for _, cells in head.items()]
    roles = columns.find_roles(list(head), sample, choices)
    return {role: list(head.columns[found]) for role, found in roles.items()}


def _numbered(frame: pd.DataFrame, names: dict[str, list[str]]) -> Table:
    frame = pd.DataFrame({role: frame[found[0]] for role, found in names.items()})
    own = frame.loc[:, ~frame.columns.str.startswith((columns.OTHER, "genres"))]
    if not own.head(100).astype(object).map(pd.api.types.is_scalar).all(axis=None):
        raise ValueError("Its cells hold lists. Use pandas' explode, and Ratings.from_frame.")
    frame = frame.astype(dict.fromkeys(own.columns[own.dtypes == "object"], "string"))
    return Table(frame.set_axis(frame.index + 1), names)


def _read_text(text: bytes, layout: Layout, choices: Choices) -> Table:
    rows = [row.cells for row in layout.sample]
    names = layout.header or [f"column {at}" for at in range(mode(map(len, rows)))]
    width, start = len(names), layout.sample[0].line
    sample = [column[1:] for column in zip_longest(names, *rows, fillvalue="")][:width]
    if layout.header or any(map(columns.is_given, choices.values())):
        roles = columns.find_roles(names, sample, choices)
    else:
        roles = columns.roles_in_order(sample, choices)
    table = Table(pd.DataFrame(), {r: [names[at] for at in roles[r]] for r in roles}, layout)
    while True:  # one stray quote can hide the next
        frames = parse(text, layout.separator, mode(row.n_cells for row in layout.sample))
        frames = [frame.loc[start:] for frame in frames]
        if not (strays := _stray_quotes(text, frames, layout, width)):
            break
        table.reject(pd.Index(sorted(strays)), " never ends. Look for a stray quote.")
        lines = enumerate(text.split(b"\n"), 1)
        text = b"\n".join(b"" if number in strays else line for number, line in lines)
    parts, wanted = [], [str(found[0]) for found in roles.values()]
    for cells in (frame.drop(columns="last") for frame in frames):
        fits = is_blank(cells.iloc[:, width:]) & (cells.shape[1] >= width)
        cause = f" has {cells.shape[1]} field(s) where {width} are expected."
        table.reject(cells.index[~fits], cause)
        parts.append(cells.reindex(columns=wanted)[fits].astype(pd.ArrowDtype(pyarrow.string())))
    table.frame = pd.concat(parts).sort_index().set_axis(list(roles), axis="columns")
    return table


def _stray_quotes(text: bytes, frames: list[pd.DataFrame], layout: Layout, width: int) -> set[int]:
    """Return the lines on which a quote swallows other rows, and does not open a long review."""
    long_rows = [frame[frame["last"] > frame.index] for frame in frames]
    lines = text.decode().split("\n") if any(map(len, long_rows)) else []
    sample = islice(zip_longest(*(row.cells for row in layout.sample), fillvalue=""), width)
    numeric = [at for at, cells in enumerate(sample) if mode(map(looks_numeric, cells))]
    mark = re.escape(layout.separator)
    quoted = re.compile(rf'(^|{mark}) *"(?:[^"]++|"")*+" *(?={mark}|\Z)')

    def is_row(cells: list[str]) -> bool:
        fits = len(cells) >= (max(numeric) + 1 if len(numeric) > 1 else width)
        return fits and all(looks_numeric(cells[at].strip(' "')) for at in numeric)

    def swallows(span: list[str]) -> bool:
        first, *later = (is_row(line.split(layout.separator)) for line in span)
        looks_like_rows = first and (any(later) if numeric else all(later) and len(later) > 1)
        return looks_like_rows or "\n" in quoted.sub("", "\n".join(span))

    spans = (span for rows in long_rows for span in rows["last"].items())
    return {first for first, last in spans if swallows(lines[first - 1 : last])}
