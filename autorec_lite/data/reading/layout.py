"""How a text table is laid out: its separator, its header, and where its rows begin."""

import re
from itertools import dropwhile
from statistics import mode
from typing import NamedTuple

from autorec_lite.data.reading.columns import Choices, is_header, is_usual_name, looks_numeric
from autorec_lite.data.reading.parsing import parse

SEPARATORS = ("::", "\t", ";", ",", "|", " ")
OPENING = re.compile(rb"(?:\s*+[^\n]*+\n){1,100}")  # the first lines that hold something


class Row(NamedTuple):
    line: int
    cells: list[str]  # up to the last that holds something
    n_cells: int


class Layout(NamedTuple):
    separator: str
    above: list[Row]  # a title, or notes
    header: list[str] | None
    sample: list[Row]  # the first rows of data


def find_layout(text: bytes, choices: Choices) -> Layout:
    """Find a header that names the roles in `choices`, or else rows that split the same way."""
    opening = match[0] if (match := OPENING.match(text)) else b"\n"
    samples = {separator: _rows(opening, separator) for separator in SEPARATORS}
    if not all(samples.values()):
        raise ValueError("The file is empty.")
    for separator, sample in samples.items():
        for at, row in enumerate(sample):
            splits = any(len(later.cells) > 1 for later in sample[at + 1 :] or [row])
            if splits and is_header(row.cells, choices):
                return _with_header(separator, sample, at)
    separator = _commonest_separator(samples)
    sample = samples[separator]
    at = next(at for at, row in enumerate(sample) if len(row.cells) > 1)
    if _stands_out(*(row.cells for row in sample[at:])):
        return _with_header(separator, sample, at)
    return Layout(separator, sample[:at], None, sample[at:])


def _rows(text: bytes, separator: str) -> list[Row]:
    rows = []
    for frame in parse(text, separator, 1):
        for line, (*cells, _) in zip(frame.index, frame.to_numpy(object).tolist(), strict=True):
            filled = list(dropwhile(lambda cell: not cell, map(str.strip, reversed(cells))))
            rows.append(Row(line, filled[::-1], len(cells)))
    return sorted(rows)


def _with_header(separator: str, sample: list[Row], at: int) -> Layout:
    above, names, below = sample[:at], sample[at].cells, sample[at + 1 :]
    for line, cells, _ in above:
        if len(cells) == len(names) > 2 and any(map(looks_numeric, cells)):
            raise ValueError(f"Line {line} looks like data. Move the header above it.")
    if not below:
        raise ValueError("The file has a header but no rows.")
    width = mode(len(row.cells) for row in below)
    numbered = len(below) > 2 and all(row.cells[0] == str(n) for n, row in enumerate(below, 1))
    if names[0] == "#" and width == len(names) - 1:  # a comment mark, not a column
        names = names[1:]
    elif numbered and width == len(names) + 1 and separator != ",":  # R's untitled row names
        names = ["", *names]
    return Layout(separator, above, names, below)


def _commonest_separator(samples: dict[str, list[Row]]) -> str:
    for width in (3, 2):
        for mark, sample in samples.items():
            rows = [row.cells for row in sample if len(row.cells) >= width]
            if (mark, width) == (" ", 3):  # or a title of three words would pass for a rating
                rows = [cells for cells in rows if all(map(looks_numeric, cells[1:3]))]
            if 2 * len(rows) > len(sample):
                return mark
    raise ValueError("Found no columns. Separate them by commas, semicolons, tabs, spaces or ::.")


def _stands_out(first: list[str], *others: list[str]) -> bool:
    """Whether the first row is a header, although it does not name all that we need."""
    has_corner = is_usual_name(first[0]) or (not first[0] and all(row[0] for row in others))
    has_names = any(map(is_usual_name, first)) and not any(map(looks_numeric, first))
    has_digit = re.compile(r"\d").search
    above_digits = any(all(map(has_digit, column)) for column in zip(*others, strict=False))
    return has_corner or has_names or (above_digits and not any(map(has_digit, first)))
