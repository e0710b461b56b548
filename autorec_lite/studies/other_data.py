"""The studies of chapter 15: music, articles and check-ins."""

from typing import Any

from autorec_lite.studies.plan import Arm, Study, ladder

MIN_GAIN = 0.004  # these sets have fewer validation users, or fewer targets each, than MovieLens 1M
DECAY = {"weight_decay": ladder(1e-4, 10, 3)}


def _sparse(label: str, model: str = "", tune: dict | None = None, **settings: Any) -> Arm:
    return Arm(label, model or label, settings, tune or {}, "users", MIN_GAIN, n_splits=3)


def _gowalla(label: str, model: str = "", **settings: Any) -> Arm:
    return Arm(label, model or label, settings, protocol="given", n_splits=1)


STUDIES = {
    "sparse-sets": Study(
        [
            *map(_sparse, ("popularity", "item-knn", "wmf", "slim", "ease", "best-ranking")),
            _sparse("plain ease", "ease", {"penalty": ladder(100)}),
            _sparse("dae", tune=DECAY, patience=5),
            _sparse("cvae-paper", tune={"beta": ladder(0.2)}, patience=5),
        ],
        datasets=("lastfm", "citeulike"),
    ),
    "gowalla": Study(
        [
            *map(_gowalla, ("mult-vae", "best-ranking", "ease", "slim", "item-knn", "popularity")),
            _gowalla("averaged item-knn", "item-knn", neighbours=100, shrinkage=0, average=True),
        ],
        datasets=("gowalla",),
    ),
}
