"""The claims of the papers and the blog post, each judged by a rule on the stored results."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

import autorec_lite as al
from autorec_lite.evaluation import mean_interval
from autorec_lite.studies.tables import as_intervals, paired, summarise

RANKING_METRICS = ("recall@20", "recall@50", "ndcg@100")
HOLDS, FAILS, UNCLEAR = "holds", "**does not hold**", "cannot be told"


class Finding(NamedTuple):
    what: str
    published: str
    ours: str
    verdict: str
    chapter: int | None


def results(study: str, dataset: str = "1m") -> pd.DataFrame:
    rows = al.load_results(study)
    return rows[rows["dataset"] == dataset]


def is_positive(what: str, published: str, label: str, gap: pd.Series, chapter: int) -> Finding:
    """Judge a claim that says `gap` is above zero, by its 95% interval."""
    mean, error = gap
    verdict = HOLDS if mean > error else FAILS if mean < -error else UNCLEAR
    return Finding(what, published, f"{label} {mean:+.4f} ± {error:.4f}", verdict, chapter)


def is_true(what: str, published: str, ours: str, holds: bool, chapter: int) -> Finding:
    return Finding(what, published, ours, HOLDS if holds else FAILS, chapter)


def autorec_claims() -> Iterator[Finding]:
    rows = results("rating-baselines")
    gaps = paired(rows, "rmse", against="autorec-paper")
    for what, rival in [
        ("AutoRec beats matrix factorisation", "biased-mf"),
        ("AutoRec beats the RBM", "i-rbm"),
        ("Item-based beats user-based", "u-autorec"),
    ]:
        yield is_positive(what, "yes", "lead", gaps.loc[rival], 5)
    lead = paired(rows, "rmse", against="u-autorec").loc["u-rbm"]
    yield is_positive("User-based AutoRec beats the user-based RBM", "by 0.007", "lead", lead, 5)
    gaps = paired(results("activations"), "rmse", against="f=identity g=sigmoid")
    yield is_positive(
        "A hidden non-linearity matters", "by 0.041", "gain", gaps.loc["f=identity g=identity"], 4
    )
    yield is_positive(
        "ReLU is worse than the sigmoid", "no figure", "by", gaps.loc["f=identity g=relu"], 4
    )
    mean, error = paired(results("depth"), "rmse", against="500-250-500").loc["500"]
    ours = f"gain {mean:+.4f} ± {error:.4f}"
    yield is_true("Depth helps by 0.004", "0.831 to 0.827", ours, mean + error >= 0.004, 4)


def blog_claims() -> Iterator[Finding]:
    cost = results("rating-baselines").groupby("arm")[["parameters", "seconds"]].mean()
    for what, column, rival, form in [
        ("AutoRec has fewer parameters than an RBM", "parameters", "i-rbm", "{:,.0f}"),
        ("AutoRec is lighter than matrix factorisation", "parameters", "biased-mf", "{:,.0f}"),
        ("AutoRec, formula style, trains faster than an RBM", "seconds", "i-rbm", "{:.0f} s"),
    ]:
        ours, theirs = cost[column][["autorec-paper", rival]]
        yield is_true(what, "yes", f"{form} against {form}".format(ours, theirs), ours < theirs, 5)
    gap = paired(results("blog"), "rmse", "blog-formula: held-out items")
    gap = gap.loc["blog-dropout: held-out items"]
    yield is_positive("Its formula style is slightly ahead", "by 0.015", "by", gap, 3)


def vae_claims() -> Iterator[Finding]:
    betas, clusters = results("beta"), results("clusters")
    peak = summarise(betas, "validation_ndcg@100", "beta")["mean"].idxmax()
    below_peak = -paired(betas, "ndcg@100", peak, "beta") * [1, -1]
    weaker_end = below_peak.loc[below_peak["mean"][[0.0, 1.0]].idxmin()]
    yield is_positive(
        "Figure 2: accuracy rises with β and then falls",
        "lost",
        "peak over the better end",
        weaker_end,
        9,
    )
    lead = paired(betas, "ndcg@100", peak, "beta").loc[0.4]
    yield is_positive(
        "Figure 2: the peak is near β = 0.4", "0.4", f"peak at {peak:g}; 0.4 scores", lead, 9
    )
    others = paired(clusters, "ndcg@100", 20, "n_clusters").drop(20)
    beaten = int((others["mean"] + others["error"] < 0).sum())
    ours = f"clearly ahead of {beaten} of {len(others)} other counts"
    yield is_true("Figure 3: 20 clusters are best", "20", ours, 2 * beaten > len(others), 9)
    best = summarise(results("epochs"), "kept_epoch")
    mean, error = best.iloc[0]
    ours = f"{as_intervals(best, 0).item()} at a learning rate of 0.001"
    yield is_true(
        "Figure 4: the best epoch", "60 to 80", ours, mean - error <= 80 and mean + error >= 60, 9
    )
    for table, dataset, expected in (("Table 3", "1m", 6), ("Table 4", "100k", 5)):
        rows = results("ranking-baselines", dataset)
        cells = pd.concat(
            paired(rows, m, "cvae-paper").loc[["dae", "sdae"]] for m in RANKING_METRICS
        )
        wins, losses = ((sign * cells["mean"] > cells["error"]).sum() for sign in (-1, 1))
        what = f"{table}: it beats DAE and SDAE on {dataset.upper()}"
        yield is_true(
            what,
            f"{expected} of 6 cells",
            f"clear wins {wins}, clear losses {losses}",
            wins > losses,
            10,
        )
    ndcg = results("sparsity").pivot(index=["share", "split"], columns="arm", values="ndcg@100")
    lead = ndcg["cvae-paper"] - ndcg["dae"]
    growth = pd.Series(mean_interval(lead[0.25] - lead[1.0]))
    what = "Its lead grows with sparsity"
    yield is_positive(
        f"{what}, on thinned MovieLens", "yes", "its deficit to DAE closes by", growth, 10
    )
    for dataset, name in (("lastfm", "Last.fm"), ("citeulike", "citeulike")):
        sparse = paired(results("sparse-sets", dataset), "ndcg@100", "dae").loc["cvae-paper"]
        yield is_positive(f"{what}: it leads on {name}", "yes", "over DAE, by", sparse, 15)
    large, small = (
        paired(results("ranking-baselines", d), "ndcg@100", "dae").loc["cvae-paper"]
        for d in ("1m", "100k")
    )
    growth = pd.Series([large["mean"] - small["mean"], np.hypot(large["error"], small["error"])])
    yield is_positive("Its lead grows with size", "yes", "over DAE, by", growth, 10)
    rows = results("ranking-baselines", "100k")
    rows = rows.assign(slope=rows["recall@200"] - rows["recall@5"])
    fall = paired(rows, "slope", "cvae-paper").loc["dae"]
    yield is_positive(
        "It falls behind on long lists on 100K",
        "left open",
        "DAE's lead, Recall@200 less @5,",
        fall,
        10,
    )
    for dataset, name in (("1m", "MovieLens"), ("citeulike", "citeulike")):
        rows = results("tags", dataset).query("arm == 'cvae-paper'")
        for kind in ("known", "rare", "new"):
            gain = pd.Series(mean_interval(rows[kind] - rows.get(f"{kind}_alone", 0)))
            what = f"Tags and text would help: {kind} items of {name}"
            yield is_positive(
                what, "left open", "from nothing to" if kind == "new" else "gain", gain, 17
            )
