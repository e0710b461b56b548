"""How a text table is laid out: its separator, its header, and where its rows begin."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import Any

from autorec_lite.data.columns import Choices, is_usual_name, match_header

SEPARATORS = ("::", "\t", ";", ",", "|", " ")
STAND_IN = "\x1f"  # for "::", since the parsers take a separator of one character
END = "\0"  # a line that no file holds
SAMPLE_ROWS = 100
LONGEST_CELL = 1_000_000  # characters


@dataclass(frozen=True)
class Record:
    """A row that is not blank, and the lines that it covers."""

    first_line: int
    last_line: int
    fields: list[str]
    quote_is_open: bool = False

    @property
    def filled(self) -> int:
        """The number of fields up to the last that holds something."""
        return max(at + 1 for at, field in enumerate(self.fields) if field)


@dataclass(frozen=True)
class Layout:
    separator: str
    lines_above: int  # the first row of data comes after this many lines
    header: list[str] | None
    sample: list[Record]  # the first rows of data


def find_layout(utf8: bytes, choices: Choices, needed: Sequence[str]) -> Layout:
    """Find a header that names the `needed` roles, or else rows that split the same way."""
    samples = {mark: list(islice(records(utf8, mark), SAMPLE_ROWS)) for mark in SEPARATORS}
    if not all(samples.values()):
        raise ValueError("The file is empty.")
    for separator, sample in samples.items():
        for at, record in enumerate(sample):
            below = sample[at + 1 :]
            if _is_header(record.fields, choices, needed) and (
                not below or any(row.filled > 1 for row in below)
            ):
                _require_no_data(sample[:at], record)
                return Layout(separator, record.last_line, _names(record, below), below)
    return _without_header(samples)


def records(utf8: bytes, separator: str) -> Iterator[Record]:
    """Yield the rows one by one. This defines what a row is, but is slow."""
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="")
    if separator in ("::", " "):
        delimiter = _dialect(separator)["delimiter"]
        lines = (line.strip().replace(separator, delimiter) + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    reader = csv.reader(chain(lines, [END]), **_dialect(separator))
    first_line = 1
    try:
        for row in reader:
            if row == [END]:
                return
            if any(fields := [field.strip() for field in row]):
                yield Record(first_line, reader.line_num, fields, row[-1].endswith(END))
            first_line = reader.line_num + 1
    except csv.Error:  # an open quote has swallowed the rest, or this is the wrong separator
        yield Record(first_line, reader.line_num, ["too long"], quote_is_open=True)


def _dialect(separator: str) -> dict[str, Any]:
    """Files separated by "::" have no quoting."""
    if separator == "::":
        return {"delimiter": STAND_IN, "quoting": csv.QUOTE_NONE, "skipinitialspace": True}
    return {"delimiter": separator, "skipinitialspace": True}


def looks_numeric(text: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?", text) is not None


def _is_header(fields: list[str], choices: Choices, needed: Sequence[str]) -> bool:
    named = {role: choice for role, choice in choices.items() if not isinstance(choice, int)}
    found = match_header(fields, named)
    return bool(found) and all(role in found or role not in named for role in needed)


def _names(header: Record, below: list[Record]) -> list[str]:
    names = header.fields[: header.filled]
    widths = {record.filled for record in below}
    if names[0] == "#" and widths == {len(names) - 1}:  # a comment mark, not a column
        return names[1:]
    numbered = all(record.fields[0] == str(number) for number, record in enumerate(below, 1))
    if (
        widths == {len(names) + 1} and numbered and len(below) > 2
    ):  # R leaves its row names untitled
        return ["", *names]
    return names


def _require_no_data(above: list[Record], header: Record) -> None:
    """Lines above the header are its title, unless they look like rows of the table."""
    for record in above:
        if record.filled == header.filled > 2 and any(map(looks_numeric, record.fields)):
            raise ValueError(
                f"Line {record.first_line} looks like data, but the header is on line "
                f"{header.first_line}. Move the header to the top."
            )


def _without_header(samples: dict[str, list[Record]]) -> Layout:
    def splits(mark: str, columns: int) -> bool:
        rows = [record.fields for record in samples[mark] if record.filled >= columns]
        if (mark, columns) == (" ", 3):  # or a title of three words would pass for a rating
            rows = [
                fields for fields in rows if looks_numeric(fields[1]) and looks_numeric(fields[2])
            ]
        return 2 * len(rows) > len(samples[mark])

    separator = next((mark for n in (3, 2) for mark in SEPARATORS if splits(mark, n)), None)
    if separator is None:
        raise ValueError(
            "Found no columns. Separate them by commas, semicolons, tabs, spaces or ::."
        )
    sample = list(dropwhile(lambda record: record.filled == 1, samples[separator]))
    first, others = sample[0], sample[1:]
    has_names = any(map(is_usual_name, first.fields)) and not any(map(looks_numeric, first.fields))
    if has_names or _stands_out(first, others):
        return Layout(separator, first.last_line, first.fields[: first.filled], others)
    if first is not samples[separator][0]:
        warnings.warn(f"The text above line {first.first_line} was taken as a title.", stacklevel=2)
    return Layout(separator, first.first_line - 1, None, sample)


def _stands_out(first: Record, others: list[Record]) -> bool:
    """Whether the first row has no digits at all, over a column in which every row has some."""
    if not others or re.search(r"\d", "".join(first.fields)):
        return False
    columns = zip(*(record.fields for record in others), strict=False)
    return any(all(re.search(r"\d", field) for field in column) for column in columns)
