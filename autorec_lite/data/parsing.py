"""From a text table of known layout to its columns, with every cell kept as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow
import pyarrow.csv

from autorec_lite.data.layout import LONGEST_CELL, STAND_IN, Layout, Record, records

BLOCK_BYTES = 8 * LONGEST_CELL  # a row must fit in one
TEXT = pyarrow.string()
CATEGORY = pyarrow.dictionary(pyarrow.int32(), TEXT)


def parse(utf8: bytes, layout: Layout, width: int, repetitive: list[int]) -> pd.DataFrame:
    """Return one row for each of `data_rows`. The `repetitive` columns become categories.

    Arrow is fast, but wants rows that are all alike. A ragged or padded table is evened out first.
    """
    frame = _parse_as_it_is(utf8, layout, width, repetitive)
    if frame is not None:
        return frame
    with io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="") as even:
        csv.writer(even).writerows(_fields(data_rows(utf8, layout), width))
        even.seek(0)
        return _read_columns(even.buffer, width, repetitive)


def data_rows(utf8: bytes, layout: Layout) -> Iterator[Record]:
    """Yield the rows below the header that are not blank."""
    for record in records(utf8, layout.separator):
        if record.first_line > layout.lines_above:
            _require_end(record)
            yield record


def require_width(record: Record, width: int) -> None:
    _require_end(record)
    if len(record.fields) < width or any(record.fields[width:]):
        raise ValueError(
            f"Line {record.first_line} has {len(record.fields)} field(s) where {width} are "
            "expected. Look for a missing value, a stray quote or an unquoted separator."
        )


def _require_end(record: Record) -> None:
    if record.quote_is_open:
        raise ValueError(
            f"Line {record.first_line} never ends, or has a cell of over {LONGEST_CELL:,} "
            "characters. Look for a stray quote."
        )


def _fields(rows: Iterable[Record], width: int) -> Iterator[list[str]]:
    for record in rows:
        require_width(record, width)
        yield record.fields[:width]


def _parse_as_it_is(
    utf8: bytes, layout: Layout, width: int, repetitive: list[int]
) -> pd.DataFrame | None:
    """Return None wherever Arrow might see other rows than `data_rows` does."""
    options: dict[str, str | bool] = {"delimiter": layout.separator}
    if layout.separator == "::":
        utf8 = utf8.replace(b"::", f"{STAND_IN} ".encode())  # the same length is faster
        options = {"delimiter": STAND_IN, "quote_char": False}
    elif _has_space_before_quote(utf8, layout.separator):
        return None
    above = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n)){%d}" % layout.lines_above, utf8)
    body = pyarrow.BufferReader(memoryview(utf8)[above.end() if above else 0 :])
    try:  # a separator at the end of every row makes one more column
        frame = _read_columns(body, len(layout.sample[0].fields), repetitive, **options)
    except pyarrow.ArrowInvalid:
        return None
    if (
        _may_end_in_open_quote(utf8, frame)
        or (layout.separator == " " and frame.isna().any(axis=None))  # spaces in a row count as one
        or not all(_is_empty(frame[at]).all() for at in frame.columns[width:])
    ):
        return None
    return _without_blank_rows(frame.iloc[:, :width], repetitive[0])


def _has_space_before_quote(utf8: bytes, separator: str) -> bool:
    """Arrow would take the quote as part of the text."""
    mark = re.escape(separator.encode())
    return b' "' in utf8 and bool(re.search(rb'(?:^|[\r\n]|%b) +"' % mark, utf8))


def _may_end_in_open_quote(utf8: bytes, frame: pd.DataFrame) -> bool:
    """Arrow would take all that follows the quote as one last cell."""
    last = frame.iloc[-1, -1]
    text = b"" if pd.isna(last) else last.encode()
    return b"\n" in text or b"\r" in text or utf8.endswith(b'"' + text.replace(b'"', b'""'))


def _without_blank_rows(frame: pd.DataFrame, quickest: int) -> pd.DataFrame:
    blank = frame
    for at in (quickest, *frame.columns):
        blank = blank[_is_empty(blank[at])]
    return frame.drop(blank.index).reset_index(drop=True) if len(blank) else frame


def _is_empty(column: pd.Series) -> pd.Series:
    spaces = [text for text in column.dropna().unique().tolist() if not text.strip()]
    return column.isna() | column.isin(spaces)


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip() else "skip"


def _read_columns(
    source: object, n_columns: int, repetitive: list[int], **options: str | bool
) -> pd.DataFrame:
    types = {str(at): CATEGORY if at in repetitive else TEXT for at in range(n_columns)}
    table = pyarrow.csv.read_csv(  # more threads would save little time, and take more memory
        source,
        pyarrow.csv.ReadOptions(
            column_names=list(types), use_threads=False, block_size=BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            newlines_in_values=True, invalid_row_handler=_skip_if_blank, **options
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )
    frame = table.to_pandas(types_mapper={TEXT: pd.ArrowDtype(TEXT)}.get)
    return frame.set_axis(range(n_columns), axis="columns")
