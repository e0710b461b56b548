"""From rows of fits to the tables of the book: means, intervals, and published figures."""

import pandas as pd

from autorec_lite.evaluation import mean_interval


def summarise(rows: pd.DataFrame, metric: str, by: str = "arm") -> pd.DataFrame:
    """Return each group's `mean` over the splits, and its 95% interval's half-width, `error`."""
    if (failed := rows["status"] != "ok").any():
        raise ValueError(f"These arms have failed fits: {rows['arm'][failed].unique().tolist()}.")
    if rows.duplicated([by, "split"]).any():
        raise ValueError(f"A split occurs twice for one {by}. Select one dataset first.")
    groups = rows.groupby(by, sort=False)[metric]
    intervals = {name: mean_interval(values) for name, values in groups}
    return pd.DataFrame(intervals, index=["mean", "error"]).T.rename_axis(by)


def paired(rows: pd.DataFrame, metric: str, against: object, by: str = "arm") -> pd.DataFrame:
    """Summarise each group's difference from the group `against`, split by split."""
    reference = rows[rows[by] == against].set_index("split")[metric]
    return summarise(rows.assign(gap=rows[metric] - rows["split"].map(reference)), "gap", by)


def as_intervals(summary: pd.DataFrame, digits: int = 4, signed: bool = False) -> pd.Series:
    """Format a summary as "0.8312 ± 0.0021", or as the mean alone where there is one split."""
    means = summary["mean"].map(f"{{:{'+' if signed else ''}.{digits}f}}".format)
    return means + summary["error"].map(f" ± {{:.{digits}f}}".format).where(
        summary["error"].notna(), ""
    )


def beside_published(rows: pd.DataFrame, published: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return ours, the published figure and the difference, for rows from one data set."""
    ours = summarise(rows, metric)
    same = published["dataset"].isin(rows["dataset"]) & (published["metric"] == metric)
    theirs = published[same].set_index("arm")["value"]
    table = pd.DataFrame(index=ours.index.union(theirs.index, sort=False))
    table[f"ours ({metric}, 95% interval)"] = as_intervals(ours)
    table["published"] = theirs.map("{:.3f}".format)
    table["difference"] = (ours["mean"] - theirs).dropna().map("{:+.3f}".format)
    return table.fillna({table.columns[0]: "not run"}).fillna("").rename_axis(None)
