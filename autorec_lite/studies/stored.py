"""Stored results: ours as the runner wrote them, and the published figures with their sources."""

import json
from os import PathLike
from pathlib import Path

import pandas as pd

from autorec_lite.data.files import atomic_write

RESULTS = Path(__file__).with_name("results")
TEXT_COLUMNS = dict.fromkeys(["arm", "dataset", "code", "commit", "data"], str)


def load_results(
    study: str, *, trials: bool = False, folder: str | PathLike[str] = RESULTS
) -> pd.DataFrame:
    """Return a study's final fits, one row each, with its settings as columns. Never trains.

    With `trials=True`, return the tuning fits instead; they have no test scores.
    """
    stored = {path: path.stem.rpartition(".")[0] for path in sorted(Path(folder).glob("*.*.csv"))}
    if study not in stored.values():
        known = ", ".join(sorted(set(stored.values()))) or "none"
        raise ValueError(f"There are no results for {study!r}. Stored studies: {known}.")
    tables = [pd.read_csv(path, dtype=TEXT_COLUMNS) for path in stored if stored[path] == study]
    rows = pd.concat(tables)
    rows = rows[rows["stage"] == ("tune" if trials else "final")].reset_index(drop=True)
    settings = pd.DataFrame([_with_tuples(json.loads(text)) for text in rows["settings"]])
    return rows.join(settings.rename(columns={name: f"{name}_setting" for name in rows}))


def load_published(study: str) -> pd.DataFrame:
    """Return the figures that others have published for a study's arms, each with its source."""
    figures = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=TEXT_COLUMNS)
    if study not in set(figures["study"]):
        known = ", ".join(figures["study"].unique())
        raise ValueError(f"There are no published figures for {study!r}, only for {known}.")
    return figures[figures["study"] == study].drop(columns="study").reset_index(drop=True)


def store_results(rows: pd.DataFrame, study: str, dataset: str, folder: Path) -> Path:
    """Write one study's rows on one data set, leaving its other data sets' files alone."""
    path = folder / f"{study}.{dataset}.csv"
    with atomic_write(path) as draft:
        rows.round(6).to_csv(draft, index=False, lineterminator="\n")
    return path


def _with_tuples(settings: dict) -> dict:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in settings.items()}
