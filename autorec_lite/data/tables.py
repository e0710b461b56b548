"""A text or Parquet file as a table of named roles, whose errors can point at a line."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import parquet

from autorec_lite.data.columns import Choices, is_usual_name, match_header
from autorec_lite.data.layout import Layout, find_layout, looks_numeric
from autorec_lite.data.opening import decode, read_bytes
from autorec_lite.data.parsing import data_rows, parse, require_width

MAX_ROWS = 150_000_000
NUMERIC_KINDS = ("int", "uint", "float", "halffloat", "double", "decimal", "bool")


@dataclass(frozen=True)
class Table:
    """One column per role found. `where(row)` says "Line 7" or "Row 7"."""

    frame: pd.DataFrame
    where: Callable[[int], str]
    separator: str | None = None


def read_table(path: Path, choices: Choices, encoding: str, likely: tuple[str, ...]) -> Table:
    """Read the roles in `choices`. The first two are needed; with no header, order decides."""
    data = read_bytes(path, likely)
    if data.startswith(b"PAR1"):
        return _read_parquet(data, choices)
    text = decode(data, encoding)
    del data
    utf8 = text.encode()
    del text
    return _read_text(utf8, choices)


def _read_parquet(data: bytes, choices: Choices) -> Table:
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(data))
        _require_rows(file.metadata.num_rows)
        schema = file.schema_arrow
        numeric = [str(kind).startswith(NUMERIC_KINDS) for kind in schema.types]
        names = {r: schema.names[at] for r, at in _roles(schema.names, numeric, choices).items()}
        columns = file.read(list(names.values()))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"The Parquet file is damaged ({error}).") from error
    frame = pd.DataFrame({role: columns[name].to_pandas() for role, name in names.items()})
    return Table(frame, lambda row: f"Row {row + 1}")


def _read_text(utf8: bytes, choices: Choices) -> Table:
    if len(utf8) > MAX_ROWS:
        _require_rows(max(utf8.count(b"\n"), utf8.count(b"\r")))
    layout = find_layout(utf8, choices, needed=list(choices)[:2])
    if not layout.sample:
        raise ValueError("The file has a header but no rows.")
    width = len(layout.header) if layout.header else layout.sample[0].filled
    roles = _text_roles(layout, width, choices)

    for record in layout.sample:
        require_width(record, width)
    frame = parse(utf8, layout, width, [at for role, at in roles.items() if role != "timestamp"])

    def where(row: int) -> str:
        return f"Line {next(islice(data_rows(utf8, layout), row, None)).first_line}"

    return Table(frame[list(roles.values())].set_axis(list(roles), axis=1), where, layout.separator)


def _text_roles(layout: Layout, width: int, choices: Choices) -> dict[str, int]:
    columns = list(zip(*(record.fields for record in layout.sample), strict=False))
    numeric = [_could_be_ratings(column) for column in columns]
    if layout.header:
        return _roles(layout.header, numeric, choices)
    if named := [choice for choice in choices.values() if isinstance(choice, str)]:
        raise ValueError(f"Found no header with the column {named[0]!r}.")
    if any(choice is not None and choice is not False for choice in choices.values()):
        return _roles([f"column {at}" for at in range(width)], numeric, choices)
    if "rating" in choices and (
        width > len(choices) or _counts_up(columns[0], layout.sample[0].fields)
    ):
        raise ValueError(
            f"There is no header, and these {width} columns could be in several orders, or hold "
            "row or column numbers. Add a header, or give each column's position, from 0."
        )
    roles = [role for role, choice in choices.items() if choice is None]
    return dict(zip(roles, range(width), strict=False))


def _could_be_ratings(column: Sequence[str]) -> bool:
    filled = [cell for cell in column if cell]
    return 2 * sum(looks_numeric(c) or c.lower() in ("true", "false") for c in filled) > len(filled)


def _counts_up(*lines: Sequence[str]) -> bool:
    """Whether any reads 0, 1, 2, as pandas labels rows and columns that have no names."""
    return any(len(line) > 2 and list(line) == list(map(str, range(len(line)))) for line in lines)


def _roles(header: Sequence[str], numeric: Sequence[bool], choices: Choices) -> dict[str, int]:
    roles = match_header(header, choices)
    for rank, (role, choice) in enumerate(choices.items()):
        if role not in roles and (rank < 2 or (choice is not None and choice is not False)):
            wanted = f"for the {role}" if choice is None else repr(choice)
            raise ValueError(
                f"Found no column {wanted} among {list(header)}. Name the {role} column."
            )
    if len(set(roles.values())) < len(roles):
        raise ValueError("One column cannot play two roles.")
    if "rating" in choices and choices["rating"] is None and "rating" not in roles:
        for at, (name, holds_numbers) in enumerate(zip(header, numeric, strict=False)):
            suspect = re.search("rating|score|star(?!t)|like", name.lower()) or holds_numbers
            if suspect and at not in roles.values() and not _is_bookkeeping(name):
                raise ValueError(
                    f"Is the column {name!r} a rating? Name it as the rating column, or pass "
                    "rating=False (--clicks) to read the rows as clicks."
                )
    return roles


def _is_bookkeeping(name: str) -> bool:
    lower = name.lower()
    return (
        is_usual_name(name)
        or not name
        or lower.endswith("id")
        or "index" in lower
        or "unnamed" in lower
    )


def _require_rows(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"The file is over the size limit of {MAX_ROWS:,} rows.")
