"""The study of chapter 17: the hybrid that the clustering VAE's paper proposes."""

from autorec_lite.studies.plan import Arm, Study

STUDIES = {
    "tags": Study(
        [
            Arm(model, "hybrid", {"model": model}, protocol="items", n_splits=3)
            for model in ("cvae-paper", "ease")
        ],
        datasets=("1m", "citeulike"),
    )
}
