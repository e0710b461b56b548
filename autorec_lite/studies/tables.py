"""From rows of fits to the tables of the book: means, intervals, and published figures."""

from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from autorec_lite.evaluation import mean_interval


def summarise(rows: pd.DataFrame, metric: str, by: str = "arm") -> pd.DataFrame:
    """Return each group's `mean` over the splits, and its 95% interval's half-width, `error`."""
    if (failed := rows["status"] != "ok").any():
        arms, errors = (rows[column][failed].unique().tolist() for column in ("arm", "error"))
        raise ValueError(f"These arms have failed fits: {arms}. {errors[0]}")
    if rows.duplicated([by, "split"]).any():
        raise ValueError(f"A split occurs twice for one {by}. Select one dataset first.")
    groups = rows.groupby(by, sort=False)[metric]
    intervals = {name: mean_interval(values) for name, values in groups}
    return pd.DataFrame(intervals, index=["mean", "error"], dtype=float).T.rename_axis(by)


def paired(rows: pd.DataFrame, metric: str, against: object, by: str = "arm") -> pd.DataFrame:
    """Summarise each group's difference from the group `against`, split by split."""
    reference = rows[rows[by] == against].set_index("split")[metric]
    return summarise(rows.assign(gap=rows[metric] - rows["split"].map(reference)), "gap", by)


def step_by_step(rows: pd.DataFrame, metric: str, arms: Sequence[str]) -> pd.DataFrame:
    """Summarise each of these arms' paired difference from the one before it."""
    steps = {arm: paired(rows, metric, before).loc[arm] for before, arm in pairwise(arms)}
    return pd.DataFrame(steps).T


def as_intervals(summary: pd.DataFrame, digits: int = 4, signed: bool = False) -> pd.Series:
    """Format a summary as "0.8312 ± 0.0021", or as the mean alone where there is one split."""
    texts = [
        f"{mean:{'+' if signed else ''}.{digits}f}"
        + ("" if pd.isna(error) else f" ± {error:.{digits}f}")
        for mean, error in zip(summary["mean"], summary["error"], strict=True)
    ]
    return pd.Series(texts, summary.index, dtype=object)


def beside_published(
    rows: pd.DataFrame, published: pd.DataFrame, metric: str, dataset: str = "1m"
) -> pd.DataFrame:
    """Return ours, the published figure and the difference, on one data set."""
    ours = summarise(rows[rows["dataset"] == dataset], metric)
    same = (published["dataset"] == dataset) & (published["metric"] == metric)
    theirs = published[same].set_index("arm")["value"]
    columns = {
        f"ours ({metric}, 95% interval)": as_intervals(ours),
        "published": theirs.map("{:.3f}".format),
        "difference": (ours["mean"] - theirs).dropna().map("{:+.3f}".format),
    }
    table = pd.DataFrame(
        columns, index=list(dict.fromkeys([*ours.index, *theirs.index])), dtype=object
    )
    return table.fillna({table.columns[0]: "not run"}).fillna("")
