"""The item sheet: whatever is known about the items, clicked or not, by id."""

import numpy as np
import pandas as pd

from autorec_lite.data.ids import UNKNOWN, as_index, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.reading.columns import is_usual_name

ALWAYS_TEXT = ("title", "genres")


def checked_sheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """Return it with columns of text or of numbers, and nothing else."""
    if not isinstance(sheet, pd.DataFrame):
        raise TypeError(f"The catalogue must be a DataFrame, not {type(sheet).__name__}.")
    named = [name for name in sheet if is_usual_name(str(name), "id")]
    if named and isinstance(sheet.index, pd.RangeIndex) and sheet.index.name is None:
        notice(f"The catalogue's {len(sheet):,} ids were taken from its column {named[0]!r}.")
        sheet = sheet.set_index(named[0])
    sheet = sheet[sheet.index.notna()]
    if not sheet.index.is_unique or not sheet.columns.astype(str).is_unique:
        raise ValueError("The catalogue needs one row per item id, and columns of different names.")
    ids = pd.Index(as_index(sheet.index).tolist(), name="item")
    columns: dict[str, pd.Series] = {}
    for name, cells in sheet.rename(columns=str).set_axis(ids).items():
        try:
            columns |= _plain_columns(str(name), cells)
        except (ValueError, TypeError):
            notice(f"The catalogue's column {name!r} is neither text nor numbers, and is left out.")
    return pd.DataFrame(columns, ids)


def rows_for(sheet: pd.DataFrame, item_ids: pd.Index) -> pd.DataFrame:
    """Return a row for each of these items, empty where the sheet has none."""
    return sheet.reset_index(drop=True).reindex(find_ids(sheet.index, item_ids)).set_axis(item_ids)


def updated(sheet: pd.DataFrame | None, newer: pd.DataFrame | None) -> pd.DataFrame | None:
    """Return the rows of both. An item in both gets its newer row, with the old in its gaps."""
    if sheet is None or newer is None or sheet is newer:
        return newer if sheet is None else sheet
    ids, newer = with_new_ids(sheet.index, newer.index), newer.dropna(axis="columns", how="all")
    if ids.inferred_type != sheet.index.inferred_type:
        notice(f"Some new item ids are text, so the {len(sheet):,} old ones are text from now on.")
    for name in newer.select_dtypes("number").columns.intersection(
        sheet.select_dtypes("string").columns
    ):
        newer[name] = newer[name].astype("string").str.removesuffix(".0")
    both = rows_for(newer, ids).combine_first(rows_for(sheet, ids))
    return checked_sheet(both[sheet.columns.union(newer.columns, sort=False)])


def with_new_ids(ids: pd.Index, others: pd.Index) -> pd.Index:
    """Append the others that are new. If only some are numbers, all become text."""
    joined = ids.append(others[find_ids(ids, others) == UNKNOWN]).rename(ids.name)
    return joined if joined.inferred_type == ids.inferred_type else joined.astype(str)


def _plain_columns(name: str, cells: pd.Series) -> dict[str, pd.Series]:
    cells = cells.astype(object).infer_objects() if cells.dtype == "category" else cells
    if cells.dtype.kind in "biuf" and name not in ALWAYS_TEXT:
        return {name: cells.astype(float)}
    if cells.map(lambda cell: isinstance(cell, bytes)).any():
        raise TypeError
    lists = cells[cells.map(pd.api.types.is_list_like).astype(bool)].map(list)
    if len(lists) and np.asarray(max(lists, key=len)).dtype.kind == "f":  # an embedding
        numbers = pd.DataFrame(lists.tolist(), lists.index, dtype=float)
        return dict(numbers.add_prefix(f"{name} ").items())
    tags = lists.map(lambda parts: "|".join(map(str, parts)))
    return {name: cells.astype(object).mask(cells.index.isin(lists.index), tags).astype("string")}
