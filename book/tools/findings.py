"""Write book/findings.md from the stored results and the published figures."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

import autorec_lite as al
from autorec_lite.studies.tables import as_intervals, summarise
from verdicts import Finding, autorec_claims, blog_claims, results, vae_claims

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "book" / "findings.md"
TOLERANCE = 0.003  # the AutoRec paper's own 95% interval
NOT_RUN, LOST = "not run", "could not be recovered"


def figures(study: str, label: str, chapter: int, dataset: str = "1m") -> Iterator[Finding]:
    ours = summarise(results(study, dataset), "rmse")
    published = al.load_published(study)
    for arm, value in published[published["dataset"] == dataset][["arm", "value"]].to_numpy():
        text, verdict = "", NOT_RUN
        if arm in ours.index:
            text, gap = as_intervals(ours)[arm], round(ours["mean"][arm] - value, 3)
            verdict = "ours is better" if gap < 0 else "**ours is worse**"
            verdict = "reproduces" if abs(gap) <= TOLERANCE else verdict
        yield Finding(label.format(arm), f"{value:.3f}", text, verdict, chapter)


def autorec_figures() -> Iterator[Finding]:
    yield Finding("Figure 1: the model", "a diagram", "redrawn", "", 2)
    for dataset in ("1m", "10m", "netflix"):
        name = "Netflix" if dataset == "netflix" else dataset.upper()
        yield from figures("rating-baselines", f"Tables 1a and 1c, {name}: `{{}}`", 5, dataset)
    yield from figures("activations", "Table 1b: {}", 4)
    yield from figures("hidden-units", "Figure 2: k = {}", 4)
    yield from figures("depth", "Text: layers of {}", 4)


def without_stored_results() -> dict[str, list[Finding]]:
    return {
        "autorec": [
            Finding(
                "Items win because their vectors are longer",
                "yes",
                "",
                "not as a rule, on one split",
                5,
            ),
            Finding("RProp matches L-BFGS", "yes", "", "an exercise, on small data", 2),
        ],
        "vae": [
            Finding("Table 5: it beats WMF, SLIM and CDAE on 20M", "yes", "", NOT_RUN, 10),
            Finding("Figure 1 and the equations", "lost", "reconstructed", LOST, 8),
            Finding("Table 1: the data sets", "lost", "counted for 1M", LOST, 6),
            Finding("Table 2: the settings", "lost", "from Liang et al., then tuned", LOST, 7),
        ],
        "blog": [
            Finding("The matrix's sparsity", "95.81%", "", "recounted live", 1),
            Finding("Its loss curves and test losses", "0.06 and 0.04", "", NOT_RUN, None),
        ],
    }


def table(findings: Iterable[Finding]) -> str:
    def link(chapter: int | None) -> str:
        paths = (ROOT / "notebooks").glob(f"{chapter or 0:02}_*.ipynb")
        return "".join(f"[{chapter}](../notebooks/{path.name})" for path in paths)

    rows = [[*finding[:-1], link(finding.chapter)] for finding in findings]
    frame = pd.DataFrame(rows, columns=["What", "Published", "Ours", "Verdict", "Chapter"])
    return frame.to_markdown(index=False, disable_numparse=True)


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
            blog=table([*figures("blog", "RMSE of {}", 3), *blog_claims(), *rest["blog"]]),
        )
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
