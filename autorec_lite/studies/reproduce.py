"""Run named studies on public data and store their rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from autorec_lite.data.datasets import load_dataset
from autorec_lite.models.settings import one_of
from autorec_lite.studies import autorec_paper, beyond, other_data, tags, tomorrow, vae_paper
from autorec_lite.studies.runner import run_study
from autorec_lite.studies.stored import store_results

STUDIES = (
    autorec_paper.STUDIES
    | vae_paper.STUDIES
    | beyond.STUDIES
    | other_data.STUDIES
    | tomorrow.STUDIES
    | tags.STUDIES
)


def reproduce(
    names: Sequence[str], folder: Path, dataset: str | None = None, jobs: int = -1
) -> Iterator[tuple[Path, int]]:
    """Run each study, on `dataset` or else on the book's. Yield each file and its failed fits."""
    for name in names:
        one_of(STUDIES).require("study", name)
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        for data in [dataset] if dataset else STUDIES[name].datasets:
            rows = run_study(STUDIES[name].arms, data, load_dataset(data), jobs, f"{name} {data}")
            yield store_results(rows, name, data, folder), int((rows["status"] != "ok").sum())
