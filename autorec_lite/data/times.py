"""From a column of cells to moments: numbers as they are, and dates in UTC."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from autorec_lite.data.notices import notice

YEAR_LAST = r"(\d\d?)(\d\d)((?:19|20)\d\d)"
DAY_AND_MONTH = r"(?:^|[\s,])(\d{1,2})([/. -])(\d{1,2})[/. -](?:\d{4}|\d\d)(?:[^:\d]|$)"
SHORT_DATE = r"\d\d-\d\d-\d\d(?:\D.*)?"
HAS_A_DAY = r"\d{4}|\d[-/. ]\w+[-/. ,]+\d"  # or pandas would put a time of day on today's date
EITHER_ORDER = (
    "dates could put the day or the month first. Give day_first (--day-first or --month-first)."
)
GLANCE = 100  # cells, which show what kind a column is before all of it is worked on
Where = Callable[[Any], str]  # names a row in a message


def read_times(cells: pd.Series, where: Where, day_first: bool | None = None) -> np.ndarray:
    """Return integers, floats or `datetime64`, or else raise a ValueError that says why not."""
    first, *others = readings(cells, where, day_first)
    if others and not first.equals(others[0]):
        raise ValueError(f"The {EITHER_ORDER}")
    return first.to_numpy()


def readings(
    cells: pd.Series, where: Where, day_first: bool | None, rows: Any = slice(None)
) -> list[pd.Series]:
    """Return the times of these rows: once, or twice if 01/02 could be either day."""
    found = _typed(cells.loc[rows])
    if found is None:
        codes, distinct = pd.factorize(cells.loc[rows].astype("string").fillna(""))
        options = _from_text(pd.Series(distinct).str.strip(), cells, day_first)
        every = [option.take(codes).set_axis(cells.loc[rows].index) for option in options]
    else:
        every = [found]
    if (unread := every[0].isna()).any():
        raise ValueError(f"{where(unread.idxmax())} has no date that can be read.")
    return every


def _typed(cells: pd.Series) -> pd.Series | None:
    """The quick way, for dates and plain numbers."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = pd.Series(
            cells.cat.categories.array.take(cells.cat.codes, allow_fill=True), cells.index
        )
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if cells.dtype.kind == "b" or _texts(cells.head(GLANCE)).str.fullmatch(YEAR_LAST).all():
        return None
    if cells.dtype.kind in "iuf":
        return _finite(
            cells.astype(float) if cells.hasnans else pd.Series(cells.to_numpy(), cells.index)
        )
    with suppress(ValueError, TypeError, OverflowError):
        return pd.Series(
            cells.astype("string[pyarrow]").str.strip().astype("int64[pyarrow]").to_numpy(np.int64),
            cells.index,
        )
    return None


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("").str.strip()


def _finite(numbers: pd.Series) -> pd.Series:
    return numbers if numbers.dtype.kind != "f" else numbers.where(np.isfinite(numbers))


def _from_text(texts: pd.Series, column: pd.Series, day_first: bool | None) -> list[pd.Series]:
    if texts.str.fullmatch(YEAR_LAST).all():  # as a number, 25032023 would follow 02012024
        texts = texts.str.replace(YEAR_LAST, r"\1/\2/\3", regex=True)
    is_number = texts.str.fullmatch(r"[-+]?\d+([.,]\d*)?([Ee][-+]?\d+)?")
    if is_number.mean() > 0.5 or (is_number | (texts == "")).all():
        numbers = pd.to_numeric(texts.where(is_number).str.replace(",", "."))
        return [
            _finite(
                numbers.astype(int if numbers.dtype == "Int64" and not numbers.hasnans else float)
            )
        ]
    # A browser's "GMT-0500 (Eastern Time)" would be read as five hours ahead, as in POSIX.
    texts = texts.str.replace(r"(?:GMT|UTC)(?=[-+]\d)|\(.*\)$", "", regex=True)
    texts = texts.where(texts.str.contains(HAS_A_DAY), "")
    orders = _day_orders(pd.concat([_texts(column), texts]).drop_duplicates(), day_first)
    if (short := texts.str.fullmatch(SHORT_DATE)).any():
        notice(
            f"{short.sum():,} date(s) like {texts[short].iloc[0]!r} were read with the year last."
        )
    return [_dates(texts, order) for order in orders]


def _day_orders(texts: pd.Series, given: bool | None) -> list[bool]:
    """Return the values of `dayfirst` that the whole column allows."""
    parts = texts[_leads(texts)].str.extract(DAY_AND_MONTH)
    has_dots = given is None and (parts[1] == ".").any()
    day_first = bool((parts[0].astype(int) > 12).any() or has_dots)
    month_first = bool((parts[2].astype(int) > 12).any())
    if day_first and month_first:
        raise ValueError("Some dates put the day first and some the month. Write them one way.")
    if given is not None and (month_first if given else day_first):
        raise ValueError(f"Some dates do not fit day_first={given}.")
    if given is not None:
        return [given]
    return [day_first] if day_first or month_first or parts.empty else [True, False]


def _leads(texts: pd.Series) -> pd.Series:
    """Whether the day and the month come before the year."""
    return texts.str.count(DAY_AND_MONTH) > 0


def _dates(texts: pd.Series, day_first: bool) -> pd.Series:
    # dayfirst would also swap the month and day of 2024/01/02.
    groups = texts.groupby(_leads(texts) & day_first)
    dates = pd.concat(_dates_alike(part, bool(day_leads)) for day_leads, part in groups)
    return dates.sort_index().dt.tz_localize(None)


def _dates_alike(texts: pd.Series, day_first: bool) -> pd.Series:
    """The first date's spelling reads most of them, a hundred times faster than "mixed" would."""

    def parse(part: pd.Series, spelling: str | None) -> pd.Series:
        options: dict[str, Any] = {"errors": "coerce", "utc": True, "dayfirst": day_first}
        return pd.to_datetime(part, format=spelling or "mixed", **options).dt.as_unit("us")

    if (glance := parse(texts.head(GLANCE), None)).hasnans:
        return glance.reindex(texts.index)
    with warnings.catch_warnings(action="ignore"):
        dates = parse(texts, guess_datetime_format(texts.iloc[0], dayfirst=day_first))
    return dates.fillna(parse(texts[dates.isna()], None))
