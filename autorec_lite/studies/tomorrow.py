"""The studies of chapter 16. Every model chooses its own settings, from the past alone.

The random splits of MovieLens 1M are rows of the earlier studies.
"""

from typing import Any

from autorec_lite.studies.plan import Arm, Protocol, Study

RANKERS = ("popularity", "ease", "best-ranking")
RATERS = ("biases", "biased-mf")


def _arms(protocol: Protocol, *models: str, **settings: Any) -> list[Arm]:
    return [Arm(model, model, settings, protocol=protocol, n_splits=4) for model in models]


STUDIES = {
    "tomorrow": Study(
        _arms("time", "cvae-paper", "autorec-dropout", *RATERS, *RANKERS, "trending")
    ),
    "tomorrow-tweets": Study(
        [
            # A film has ten ratings here, so the usual batch of 512 films would be mostly overhead.
            *_arms("time", "autorec-dropout", batch_size=4096),
            *_arms("time", *RATERS, *RANKERS, "trending"),
            *_arms("ratings", "autorec-dropout", batch_size=4096),
            *_arms("ratings", *RATERS, *RANKERS),
        ],
        datasets=("movietweetings",),
    ),
}
