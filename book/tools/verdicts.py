"""The claims of the papers and the blog post, each judged by a rule on the stored results."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

import autorec_lite as al
from autorec_lite.evaluation import mean_interval
from autorec_lite.studies.tables import as_intervals, paired, summarise

TOLERANCE = 0.003  # the AutoRec paper's own 95% interval
RANKING_METRICS = ("recall@20", "recall@50", "ndcg@100")
HOLDS, FAILS, UNCLEAR = "holds", "**does not hold**", "cannot be told"
LACKING = "not in our copy"
ON_BETA = "9#claim-1-accuracy-peaks-near-β--04"
ON_SPARSITY = "10#claim-5-size-and-sparsity"


class Finding(NamedTuple):
    what: str
    published: str
    ours: str
    verdict: str
    section: str  # a chapter's number and a heading's anchor, as in "4#depth"


def results(study: str, dataset: str = "1m") -> pd.DataFrame:
    rows = al.load_results(study)
    return rows[rows["dataset"] == dataset]


def is_positive(what: str, published: str, label: str, gap: pd.Series, section: str) -> Finding:
    """Judge a claim that says `gap` is above zero, by its 95% interval."""
    mean, error = gap
    verdict = HOLDS if mean > error else FAILS if mean < -error else UNCLEAR
    return Finding(what, published, f"{label} {mean:+.4f} ± {error:.4f}", verdict, section)


def is_true(what: str, published: str, ours: str, holds: bool, section: str) -> Finding:
    return Finding(what, published, ours, HOLDS if holds else FAILS, section)


def autorec_claims() -> Iterator[Finding]:
    rows = results("rating-baselines")
    gaps = paired(rows, "rmse", against="autorec-paper")
    for what, rival in [
        ("AutoRec beats matrix factorisation", "biased-mf"),
        ("AutoRec beats the RBM", "i-rbm"),
        ("Item-based beats user-based", "u-autorec"),
    ]:
        yield is_positive(what, "yes", "lead", gaps.loc[rival], "5#the-papers-table")
    lead = paired(rows, "rmse", against="u-autorec").loc["u-rbm"]
    yield is_positive(
        "User-based AutoRec beats the user-based RBM",
        "by 0.007",
        "lead",
        lead,
        "5#the-papers-table",
    )
    gaps = paired(results("activations"), "rmse", against="f=identity g=sigmoid")
    for what, published, g in [
        ("A hidden sigmoid beats no activation", "by 0.041", "identity"),
        ("A hidden sigmoid beats ReLU", "no figure", "relu"),
    ]:
        yield is_positive(
            what, published, "by", gaps.loc[f"f=identity g={g}"], "4#the-papers-ablation"
        )
    mean, error = paired(results("depth"), "rmse", against="500-250-500").loc["500"]
    ours = f"gain {mean:+.4f} ± {error:.4f}"
    yield is_true("Depth helps by 0.004", "0.831 to 0.827", ours, mean + error >= 0.004, "4#depth")
    mean, error = paired(results("optimisers"), "rmse", against="lbfgs").loc["rprop"]
    ours, is_level = f"differs by {mean:+.4f} ± {error:.4f}", abs(mean) <= TOLERANCE
    yield is_true("RProp does as well as L-BFGS", "yes", ours, is_level, "2#rprop-against-l-bfgs")


def blog_claims() -> Iterator[Finding]:
    cost = results("rating-baselines").groupby("arm")[["parameters", "seconds"]].mean()
    for what, column, rival, form in [
        ("AutoRec has fewer parameters than an RBM", "parameters", "i-rbm", "{:,.0f}"),
        ("AutoRec is lighter than matrix factorisation", "parameters", "biased-mf", "{:,.0f}"),
        ("AutoRec, formula style, trains faster than an RBM", "seconds", "i-rbm", "{:.0f} s"),
    ]:
        ours, theirs = cost[column][["autorec-paper", rival]]
        yield is_true(
            what,
            "yes",
            f"{form} against {form}".format(ours, theirs),
            ours < theirs,
            "5#size-and-time",
        )
    gap = paired(results("blog"), "rmse", "blog-formula: held-out items")
    gap = gap.loc["blog-dropout: held-out items"]
    yield is_positive(
        "Its formula style is slightly ahead",
        "by 0.015",
        "by",
        gap,
        "3#five-splits-beside-the-post",
    )


def vae_claims() -> Iterator[Finding]:
    betas, clusters = results("beta"), results("clusters")
    peak = summarise(betas, "validation_ndcg@100", "beta")["mean"].idxmax()
    below_peak = -paired(betas, "ndcg@100", peak, "beta") * [1, -1]
    weaker_end = below_peak.loc[below_peak["mean"][[0.0, 1.0]].idxmin()]
    yield is_positive(
        "Figure 2: accuracy rises with β and then falls",
        LACKING,
        "peak over the better end",
        weaker_end,
        ON_BETA,
    )
    lead = paired(betas, "ndcg@100", peak, "beta").loc[0.4]
    yield is_positive(
        "Figure 2: the peak is near β = 0.4", "0.4", f"peak at {peak:g}; 0.4 scores", lead, ON_BETA
    )
    others = paired(clusters, "ndcg@100", 20, "n_clusters").drop(20)
    beaten = int((others["mean"] + others["error"] < 0).sum())
    ours = f"clearly ahead of {beaten} of {len(others)} other counts"
    yield is_true(
        "Figure 3: 20 clusters are best",
        "20",
        ours,
        2 * beaten > len(others),
        "9#claim-2-twenty-clusters-are-best",
    )
    best = summarise(results("epochs"), "kept_epoch").loc[["0.001"]]
    mean, error = best.iloc[0]
    ours = f"{as_intervals(best, 0).item()} at a learning rate of 0.001"
    yield is_true(
        "Figure 4: the best epoch",
        "60 to 80",
        ours,
        mean - error <= 80 and mean + error >= 60,
        "9#claim-3-training-levels-off-at-epochs-60-to-80",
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
            "10#claim-4-it-beats-its-baselines",
        )
    ndcg = results("sparsity").pivot(index=["share", "split"], columns="arm", values="ndcg@100")
    lead = ndcg["cvae-paper"] - ndcg["dae"]
    growth, error = mean_interval(lead[0.25] - lead[1.0])
    what, ours = "Its lead grows with sparsity", f"gain on DAE {growth:+.4f} ± {error:.4f}"
    leads = mean_interval(lead[0.25])[0] > mean_interval(lead[0.25])[1]
    verdict = (HOLDS if leads else "no lead, but a deficit closes") if growth > error else FAILS
    yield Finding(f"{what}, on thinned MovieLens", "yes", ours, verdict, ON_SPARSITY)
    for dataset, name in (("lastfm", "Last.fm"), ("citeulike", "citeulike")):
        sparse = paired(results("sparse-sets", dataset), "ndcg@100", "dae").loc["cvae-paper"]
        yield is_positive(
            f"{what}: it leads on {name}",
            "yes",
            "over DAE, by",
            sparse,
            "15#does-its-lead-grow-with-sparsity",
        )
    large, small = (
        paired(results("ranking-baselines", d), "ndcg@100", "dae").loc["cvae-paper"]
        for d in ("1m", "100k")
    )
    growth = pd.Series([large["mean"] - small["mean"], np.hypot(large["error"], small["error"])])
    yield is_positive("Its lead grows with size", "yes", "over DAE, by", growth, ON_SPARSITY)
    rows = results("ranking-baselines", "100k")
    rows = rows.assign(slope=rows["recall@200"] - rows["recall@5"])
    fall = paired(rows, "slope", "cvae-paper").loc["dae"]
    yield is_positive(
        "It falls behind on long lists on 100K",
        "left open",
        "DAE's lead, Recall@200 less @5,",
        fall,
        "10#longer-lists",
    )
    for dataset, name in (("1m", "MovieLens"), ("citeulike", "citeulike")):
        rows = results("tags", dataset).query("arm == 'cvae-paper'")
        for kind in ("known", "rare", "new"):
            gain = pd.Series(mean_interval(rows[kind] - rows.get(f"{kind}_alone", 0)))
            what = f"Tags and text would help: {kind} items of {name}"
            yield is_positive(
                what,
                "left open",
                "from nothing to" if kind == "new" else "gain",
                gain,
                "17#the-papers-proposal",
            )
