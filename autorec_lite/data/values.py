"""From the text in a table's cells to ids, numbers and times."""

import numpy as np
import pandas as pd

from autorec_lite.data.tables import Table

WHOLE_NUMBER = r"0|-?[1-9][0-9]{0,17}"
GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+"  # 1,234 or 1.234.567
DAY_AND_MONTH = r"^(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2,4}\b"


class Distinct:
    """A column's distinct texts, so that each is cleaned and checked only once."""

    def __init__(self, table: Table, role: str) -> None:
        self.table, self.role = table, role
        self.codes, distinct = pd.factorize(table.frame[role])
        self.texts = pd.Series(np.asarray(distinct)).astype(str).str.strip().str.normalize("NFC")
        empty = np.append(self.texts == "", True)[self.codes]  # a missing value has the code -1
        if empty.any():
            raise ValueError(f"{table.where(int(empty.argmax()))} has no {role}.")

    def refuse(self, faulty: pd.Series, cause: str) -> None:
        """Name the first line whose text is `faulty`, if there is one."""
        if faulty.any():
            row = int(faulty.to_numpy()[self.codes].argmax())
            text = self.texts[self.codes[row]][:60]
            raise ValueError(f"{self.table.where(row)}: the {self.role} {text!r} {cause}")


def parse_ids(table: Table, role: str) -> pd.Series:
    """Keep ids as written. They become integers only if that loses nothing, not even a zero."""
    ids = Distinct(table, role)
    ids.refuse(ids.texts.str.contains("[\r\n]"), "spans lines. Look for a stray quote.")
    ids.refuse(
        ids.texts.str.fullmatch(r"\d[.,]\d+E\+\d+"),
        "was rounded by a spreadsheet. Export the column again as text.",
    )
    texts = ids.texts
    if texts.str.fullmatch(rf"(?:{WHOLE_NUMBER})\.0").all():  # how pandas saves ids beside a gap
        texts = texts.str.removesuffix(".0")
    if texts.str.fullmatch(WHOLE_NUMBER).all():
        return pd.Series(texts.astype(np.int64).to_numpy()[ids.codes], copy=False)
    codes, cleaned = pd.factorize(texts)
    return pd.Series(pd.Categorical.from_codes(codes[ids.codes], cleaned))


def parse_ratings(table: Table, decimal: str | None) -> np.ndarray:
    """Read numbers with a decimal point or a decimal comma, and refuse what could be either."""
    ratings = Distinct(table, "rating")
    texts = ratings.texts.str.normalize("NFKC").str.replace("−", "-")
    texts = texts.str.lower().replace({"true": "1", "false": "0"})
    decimal = decimal or _decimal_mark(ratings, texts)
    thousands = "," if decimal == "." else "."
    misplaced = texts.str.contains(thousands, regex=False)
    misplaced &= ~texts.str.fullmatch(GROUPED.format(mark=thousands) + rf"(?:\{decimal}\d*)?")
    ratings.refuse(misplaced, f"does not fit the file's decimal mark, {decimal!r}.")
    plain = texts.str.replace(thousands, "", regex=False).str.replace(decimal, ".", regex=False)
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    ratings.refuse(~np.isfinite(numbers), "is not a finite number.")
    return numbers.to_numpy()[ratings.codes]


def parse_times(table: Table, rows: np.ndarray, day_first: bool | None) -> list[pd.Series]:
    """Return the times of these rows: once, or twice if 01/02 could be either day."""
    column = table.frame["timestamp"]
    needed = Table(table.frame.iloc[rows], lambda row: table.where(int(rows[row])))
    times = Distinct(needed, "timestamp")
    if column.dtype.kind in "iufM":  # from Parquet
        return [column.iloc[rows]]
    numbers = pd.to_numeric(times.texts.str.replace(",", "."), errors="coerce")
    if numbers.notna().all():
        return [numbers.take(times.codes)]
    readings = _day_orders(column) if day_first is None else [day_first]
    return [_dates(times, reading).take(times.codes) for reading in readings]


def _decimal_mark(ratings: Distinct, texts: pd.Series) -> str:
    commas = texts[texts.str.contains(",", regex=False)]
    points = texts[texts.str.contains(".", regex=False)]
    for mark, marked in ((",", commas), (".", points)):
        if not marked.str.fullmatch(GROUPED.format(mark=mark) + r"(?:[.,]\d*)?").all():
            return mark
    if len(commas) or (len(points) and ratings.table.separator == ";"):
        cause = "could have a decimal or a thousands mark. Give decimal as '.' or ','."
        ratings.refuse(texts.str.contains("[.,]"), cause)
    return "."


def _day_orders(column: pd.Series) -> list[bool]:
    """Return the values of `dayfirst` that the whole column allows."""
    parts = pd.Series(column.dropna().unique()).astype(str).str.strip().str.extract(DAY_AND_MONTH)
    parts = parts.dropna()
    day_first = bool((parts[0].astype(int) > 12).any() or (parts[1] == ".").any())
    month_first = bool((parts[2].astype(int) > 12).any())
    if day_first and month_first:
        raise ValueError("Some dates put the day first and some the month. Write them one way.")
    return [day_first] if day_first or month_first or parts.empty else [True, False]


def _dates(times: Distinct, day_first: bool) -> pd.Series:
    def read(texts: pd.Series, **options: bool) -> pd.Series:
        return pd.to_datetime(texts, format="mixed", errors="coerce", utc=True, **options)

    # dayfirst would also swap the month and day of 2024/01/02.
    day_leads = times.texts.str.match(DAY_AND_MONTH) & day_first
    parts = [read(times.texts[day_leads], dayfirst=True), read(times.texts[~day_leads])]
    dates = pd.concat([part for part in parts if len(part)]).sort_index()
    times.refuse(dates.isna(), "is not a date, and a repeated pair needs it to find the latest.")
    return dates
