"""Write book/findings.md from the stored results and the published figures."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import autorec_lite as al
from autorec_lite.studies.tables import as_intervals, summarise
from verdicts import LACKING, TOLERANCE, Finding, autorec_claims, blog_claims, results, vae_claims

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "book" / "findings.md"
NOT_RUN, NOT_COMPARED = "not run", "not compared"


def figures(study: str, label: str, section: str, dataset: str = "1m") -> Iterator[Finding]:
    ours = summarise(results(study, dataset), "rmse")
    published = al.load_published(study)
    for arm, value in published[published["dataset"] == dataset][["arm", "value"]].to_numpy():
        text, verdict = "", NOT_RUN
        if arm in ours.index:
            text, gap = as_intervals(ours)[arm], ours["mean"][arm] - value
            verdict = "ours is better" if gap < 0 else "**ours is worse**"
            verdict = "reproduces" if abs(gap) <= TOLERANCE else verdict
        yield Finding(
            label.format(re.sub(r"f=(\w+) g=(\w+)", r"\2 inside, \1 output", arm)),
            f"{value:.3f}",
            text,
            verdict,
            section,
        )


def autorec_figures() -> Iterator[Finding]:
    yield Finding("Figure 1: the model", "a diagram", "a diagram", "redrawn", "2#the-idea")
    for dataset in ("1m", "10m", "netflix"):
        name = "Netflix" if dataset == "netflix" else dataset.upper()
        section = "5#the-papers-table" if dataset == "1m" else "5#movielens-100k-and-10m"
        yield from figures("rating-baselines", f"Table 1: `{{}}` on {name}", section, dataset)
    yield from figures("activations", "Table 1b, activation: {}", "4#the-papers-ablation")
    yield from figures("hidden-units", "Figure 2, width: {} hidden units", "4#width")
    yield from figures("depth", "Depth: layers of {}", "4#depth")


def without_stored_results() -> dict[str, list[Finding]]:
    """What a chapter runs live and checks by itself, and what nobody can check."""
    return {
        "autorec": [
            Finding(
                "Items win because their vectors are longer",
                "yes",
                "one split",
                "not as a rule",
                "5#item-based-against-user-based",
            ),
        ],
        "vae": [
            Finding(
                "Table 5: it beats WMF, SLIM and CDAE on 20M",
                "yes",
                "",
                NOT_RUN,
                "10#claim-4-it-beats-its-baselines",
            ),
            Finding(
                "Figure 1 and the equations", LACKING, "reconstructed", NOT_COMPARED, "8#the-model"
            ),
            Finding(
                "Table 1: the data sets",
                LACKING,
                "counted for 1M",
                NOT_COMPARED,
                "6#from-stars-to-clicks",
            ),
            Finding(
                "Table 2: the settings",
                LACKING,
                "Liang et al.'s, tuned",
                NOT_COMPARED,
                "7#beside-the-paper",
            ),
        ],
        "blog": [
            Finding(
                "The matrix's sparsity",
                "95.81%",
                "recounted live",
                "reproduces",
                "1#sparsity-and-the-gaps-in-the-ids",
            ),
            Finding(
                "Its loss curves and test losses",
                "0.06 and 0.04",
                "rerun live",
                "reproduces",
                "3#the-blog-post",
            ),
        ],
    }


def table(findings: Iterable[Finding]) -> str:
    def link(finding: Finding) -> str:
        chapter, anchor = finding.section.split("#")
        (path,) = (ROOT / "notebooks").glob(f"{chapter:0>2}_*.ipynb")
        return f"[{finding.what}](../notebooks/{path.name}#{anchor})"

    # The verdict comes second, where a phone shows it.
    rows = [[link(one), one.verdict, one.ours, one.published] for one in findings]
    lines = [["What", "Verdict", "Ours", "Published"], ["---"] * 4, *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page() -> str:
    rest = without_stored_results()
    return (
        Path(__file__)
        .with_suffix(".template")
        .read_text("utf-8")
        .format(
            tolerance=TOLERANCE,
            autorec_figures=table(autorec_figures()),
            autorec_claims=table([*autorec_claims(), *rest["autorec"]]),
            vae_claims=table([*vae_claims(), *rest["vae"]]),
            blog=table(
                [
                    *figures("blog", "RMSE of {}", "3#five-splits-beside-the-post"),
                    *blog_claims(),
                    *rest["blog"],
                ]
            ),
        )
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
