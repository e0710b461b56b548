"""Tables on their way out, in which ids and titles must stay text."""

import csv
import re
from pathlib import Path

import pandas as pd

from autorec_lite.data.files import atomic_write, require_replaceable

SIGNATURE = "written by autorec-lite"
OUR_TABLE = f'^\ufeff("user",)?"item",("score"|"rating","cold"|"contribution"|"v0")|{SIGNATURE}'


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write Parquet, which keeps every value exactly, or CSV that is safe in a spreadsheet."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"Cannot write {path}: a table's name must end in .csv or .parquet.")
    require_replaceable(path, "a table that we wrote", OUR_TABLE.encode())
    with atomic_write(path) as draft:
        if path.suffix.lower() == ".parquet":
            table = table.copy(deep=False)
            table.attrs["source"] = SIGNATURE
            table.to_parquet(draft, index=False)
            return
        # A spreadsheet runs a cell that starts like a formula, and needs the BOM to see UTF-8.
        inert = table.replace(r"^(?=[=+\-@\t\r])", "'", regex=True).round(4)
        inert.to_csv(draft, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)


def as_text(table: pd.DataFrame, index: bool = False) -> str:
    """Format a table for the terminal."""
    if table.empty:
        return "  ".join(table.columns)
    cells = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    return cells.to_string(index=index, float_format="{:.4f}".format, na_rep="")


def printable(text: str) -> str:
    """Keep text on one line, and keep it from sending commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text).strip()
