"""The one parser: from text to rows of cells that know their line."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute, csv

STAND_IN = "\x1f"  # for "::", since Arrow takes a separator of one character
BLOCK_BYTES = 2**23


def parse(text: bytes, separator: str, width: int) -> list[pd.DataFrame]:
    """Return the rows that are not blank: a frame for each number of cells, `width` the quickest.

    A frame is indexed by each row's first line, from 1, and ends with a column of its `last`.
    """
    text, ragged = _unpadded(text, separator), defaultdict[int, dict[int, str]](dict)

    def set_aside(row: csv.InvalidRow) -> str:
        ragged[row.actual_columns][row.number - 1] = row.text + "\n"
        return "skip"

    tables = [_read(text, separator, width, set_aside)]
    tables += [_read("".join(rows.values()).encode(), separator, n) for n, rows in ragged.items()]
    n_lines = np.ones(sum(map(len, tables)), dtype=np.int32)
    aside = [row for rows in ragged.values() for row in rows]
    places: list = [np.delete(np.arange(len(n_lines)), aside), *map(list, ragged.values())]
    for at, table in zip(places, tables, strict=True):
        for column in table.columns if b'"' in text else []:
            n_lines[at] += compute.count_substring(column, "\n").to_numpy()
    last, frames = n_lines.cumsum(dtype=np.int32), []
    for at, table in zip(places, tables, strict=True):
        frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(last[at] - n_lines[at] + 1)
        blank = is_blank(frame)
        frames.append((frame[~blank] if blank.any() else frame).assign(last=last[at][~blank]))
    return frames


def is_blank(cells: pd.DataFrame) -> np.ndarray:
    blank = np.ones(len(cells), dtype=bool)
    for _, column in cells.items():
        if blank.any():
            blank &= ((column == "") | column.str.isspace()).to_numpy(bool)
    return blank


def _unpadded(text: bytes, separator: str) -> bytes:
    """Take out the spaces that Arrow would see as empty cells, or that would hide a quote."""
    if separator == "::":
        return text.replace(b"::", f"{STAND_IN} ".encode())  # the same length is faster
    if separator == " " and any(run in b"\n" + text for run in (b"  ", b" \n", b"\n ")):
        return re.sub(rb'(?m)("[^"\n]*")|^ +| +(?= |$)', rb"\1", text)
    start = rb"(?m)(^|%b)" % re.escape(separator.encode())
    if separator != " " and b'"' in text and b' "' in text and re.search(start + b' +"', text):
        return re.sub(start + rb' *("(?:[^"]++|"")*+")', rb"\1\2", text)
    return text


def _read(text: bytes, separator: str, width: int, on_ragged: Any = None) -> pyarrow.Table:
    types = dict.fromkeys(map(str, range(width)), pyarrow.string())
    mark, quote = (STAND_IN, False) if separator == "::" else (separator, '"')
    rules = csv.ParseOptions(delimiter=mark, quote_char=quote, invalid_row_handler=on_ragged)
    rules.newlines_in_values, rules.ignore_empty_lines = True, False
    kinds = csv.ConvertOptions(column_types=types)
    # Threads would lose the rows' numbers.
    options = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=BLOCK_BYTES)
    try:
        return csv.read_csv(pyarrow.BufferReader(text), options, rules, kinds)
    except pyarrow.ArrowInvalid:  # a row outgrew a block, as one with a stray quote may
        options.block_size = min(len(text), 2**31 - 1)
        return csv.read_csv(pyarrow.BufferReader(text), options, rules, kinds)
