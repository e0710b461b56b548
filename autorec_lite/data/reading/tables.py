"""A file as a table of named roles, which keeps count of the rows that cannot be read."""

import io
import re
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import mode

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
    if json := re.match(rb'\s*(\[?)\s*\{\s*"', data):
        frame = pd.read_json(io.BytesIO(data), lines=not json[1], dtype=False)
        return _numbered(frame, _names_by_role(frame.head(100), choices))
    return _read_text(data, find_layout(data, choices), choices)


def _read_parquet(source: pyarrow.BufferReader, choices: Choices) -> Table:
    file = parquet.ParquetFile(source, read_dictionary=parquet.read_schema(source).names)
    head, n_rows = next(file.iter_batches(100)), file.metadata.num_rows
    names = _names_by_role(sample := head.to_pandas(ignore_metadata=True), choices)
    needed = [found[0] for found in names.values()]
    # The file's own record of its size counts a repeated text only once.
    require_size(len(sample[needed].to_csv(index=False)) / len(sample) * n_rows, n_rows)
    return _numbered(file.read(needed).to_pandas(ignore_metadata=True), names)


def _names_by_role(head: pd.DataFrame, choices: Choices) -> dict[str, list[str]]:
    sample = [list(map(str, cells.dropna())) for _, cells in head.items()]
    roles = columns.find_roles(list(head), sample, choices)
    return {role: list(head.columns[found]) for role, found in roles.items()}


def _numbered(frame: pd.DataFrame, names: dict[str, list[str]]) -> Table:
    frame = pd.DataFrame({role: frame[found[0]] for role, found in names.items()})
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "string"))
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
    n_numbers = mode(sum(map(looks_numeric, row.cells)) for row in layout.sample)

    def is_row(line: str, numbers: int) -> bool:
        cells = [cell.strip(' "') for cell in line.split(layout.separator)]
        return len(cells) >= width and sum(map(looks_numeric, cells)) >= numbers

    def swallows(first: int, last: int) -> bool:
        later = [is_row(line, n_numbers) for line in lines[first:last] if line.strip()]
        never_closes = last == len(lines)
        return never_closes or (is_row(lines[first - 1], 0) and 2 * sum(later) >= len(later))

    spans = ((*span, rows.shape[1] - 1) for rows in long_rows for span in rows["last"].items())
    return {first for first, last, n_cells in spans if n_cells < width or swallows(first, last)}
