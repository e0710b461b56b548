"""From the text in a table's cells to ids and numbers."""

import numpy as np
import pandas as pd

from autorec_lite.data.ids import whole_numbers
from autorec_lite.data.notices import notice
from autorec_lite.data.reading.columns import OTHER
from autorec_lite.data.reading.tables import Table

WHOLE_NUMBER = r"(?:0|-?[1-9][0-9]{0,17})"
BAD_IDS = {
    r"|NULL|null|\\N|NaN|nan|None|<NA>|undefined|#?N/A|#[A-Z/0]+!|#NAME\?": "means no value.",
    r"(?s).*\n.*": "spans lines. Look for a stray quote.",
    r"\d([.,]\d+)?[Ee]\+\d+": "was rounded by a spreadsheet. Export the column again as text.",
}
GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+"  # 1,234 or 1.234.567


def distinct_texts(table: Table, role: str) -> pd.Series:
    """Turn a column into numbers that index its distinct texts, so that each is checked once."""
    codes, cells = pd.factorize(table.frame[role])
    cells = cells if role == "rating" else whole_numbers(cells)
    table.frame[role] = codes = codes.astype(np.int32)
    texts = pd.Series(cells.astype(str)).str.strip().str.normalize("NFC")
    return texts.reindex([*texts.index, -1], fill_value="") if (codes < 0).any() else texts


def reject(table: Table, role: str, texts: pd.Series, faulty: pd.Series, cause: str) -> None:
    """Take out the rows whose text is `faulty`."""
    codes = table.frame[role]
    if faulty.any() and len(bad := codes[faulty.to_numpy()[codes]]):
        text = texts[bad.iloc[0]][:60]
        table.reject(bad.index, f": the {role} {text!r} {cause}" if text else f" has no {role}.")


def parse_ids(codes: pd.Series, texts: pd.Series) -> pd.Categorical:
    """Keep ids as written. They become integers only if that loses nothing, not even a zero."""
    texts = texts.where(np.bincount(codes, minlength=len(texts)) > 0, texts[codes.iloc[0]])
    bare = texts.str.replace(rf"^({WHOLE_NUMBER})\.0$", r"\1", regex=True)  # pandas' doing
    is_number = bare.str.fullmatch(WHOLE_NUMBER)
    twins = (bare != texts) & (pd.Index(texts.unique()).get_indexer(bare) >= 0)
    if len(same := texts[twins].unique()):
        notice(f"{len(same):,} {codes.name} id(s), such as {same[0]!r}, were read without the .0.")
    words = texts[~is_number].drop_duplicates()
    if 0 < len(words) <= min(3, is_number.sum()) and not words.str.contains(r"\d").any():
        notice(f"The {codes.name} ids are numbers, except {words.tolist()}, which were kept too.")
    ids = pd.Categorical(bare.astype(np.int64) if is_number.all() else texts.mask(twins, bare))
    return pd.Categorical.from_codes(ids.codes[codes], dtype=ids.dtype, validate=False)


def parse_ratings(table: Table, decimal: str | None) -> None:
    """Read numbers with a decimal point or a decimal comma, and refuse what could be either."""
    written = distinct_texts(table, "rating")
    texts = written.str.normalize("NFKC").str.replace("−", "-")
    texts = texts.str.lower().replace({"true": "1", "false": "0"})
    decimal = decimal or _decimal_mark(table, texts[texts.str.fullmatch(r"[-+\d.,e]+")])
    thousands = "," if decimal == "." else "."
    plain = texts.str.replace(thousands, "", regex=False).str.replace(decimal, ".", regex=False)
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    reject(table, "rating", written, ~np.isfinite(numbers), "is not a finite number.")
    grouped = texts.str.fullmatch(GROUPED.format(mark=thousands) + rf"(?:\{decimal}\d*)?")
    misplaced = texts.str.contains(thousands, regex=False) & ~grouped
    reject(table, "rating", written, misplaced, f"does not fit the decimal mark, {decimal!r}.")
    table.frame["rating"] = numbers.to_numpy()[table.frame["rating"]]


def tidy(cells: pd.Series) -> pd.Series:
    """A column of an item sheet, as numbers if all its cells are, or else as clean text."""
    is_other = str(cells.name).startswith(OTHER)
    cells = cells.astype(object).infer_objects() if cells.dtype == "category" else cells
    if cells.map(lambda cell: isinstance(cell, bytes) or pd.api.types.is_list_like(cell)).any():
        return cells
    if is_other and cells.dtype.kind in "biuf":
        return cells
    texts = cells.astype("string").str.normalize("NFC").str.split().str.join(" ").astype("string")
    filled = texts[~texts.str.fullmatch(f"NA|{next(iter(BAD_IDS))}", case=False).fillna(True)]
    figures = filled.str.normalize("NFKC").str.replace(r"[\s$€£¥]", "", regex=True)
    with_commas = figures[figures.str.fullmatch(r"[-+\d.]+,[\d.,]+")]
    if not with_commas.str.match(GROUPED.format(mark=",") + r"(?:\.|$)").all():
        figures = figures.str.replace(".", "", regex=False).str.replace(",", ".")
    numbers = pd.to_numeric(figures.str.replace(",", ""), errors="coerce")
    if is_other and 2 * numbers.count() > len(filled) and not filled.str.match(r"0\d").any():
        if not len(words := filled[numbers.isna()]):
            return numbers.astype(float)
        name = str(cells.name).removeprefix(OTHER)
        notice(f"{name!r} is read as text, for {len(words):,} cell(s) like {words.iloc[0]!r}.")
    return texts.mask(texts == "")


def _decimal_mark(table: Table, texts: pd.Series) -> str:
    commas, points = (texts[texts.str.contains(mark, regex=False)] for mark in ",.")
    for mark, marked in ((",", commas), (".", points)):
        if not marked.str.fullmatch(GROUPED.format(mark=mark) + r"(?:[.,]\d*)?").all():
            return mark
    is_continental = table.layout and table.layout.separator == ";"
    for code, text in (points if commas.empty and is_continental else commas).items():
        raise ValueError(
            f"{table.where((table.frame['rating'] == code).idxmax())}: the rating {text!r} could "
            "have a decimal or a thousands mark. Give decimal (--decimal) as '.' or ','."
        )
    return "."
