"""The studies behind the tables and figures of Sedhain et al. (2015), and of the blog post."""

from typing import Any

from autorec_lite.studies.plan import Arm, Study, ladder

PAPER_COLD_CASES = {"cold": "midpoint"}
# A limit that is never reached: these fits end when validation has not improved for 75 iterations.
TO_THE_END: dict[str, Any] = {"epochs": 3000}
RPROP: dict[str, Any] = {"optimizer": "rprop", "learning_rate": 1e-4}


def _autorec(label: str, penalties: list[float], n_splits: int = 5, **settings: Any) -> Arm:
    """The formula style, with lambda and the number of iterations chosen on validation."""
    settings = {"patience": 75} | settings
    return Arm(label, "autorec-paper", settings, {"penalty": penalties}, n_splits=n_splits)


def _activations(f: str, g: str, penalty: float, **settings: Any) -> Arm:
    # With nothing to bound the output, L-BFGS crawls, and RProp is far ahead on validation.
    solver = {} if "sigmoid" in (f, g) else RPROP
    return _autorec(f"f={f} g={g}", ladder(penalty, 1.5), f=f, g=g, **solver, **settings)


def _baseline(model: str, min_gain: float = 0.0, **tune: list[float]) -> Arm:
    return Arm(model, model, PAPER_COLD_CASES, tune, min_gain=min_gain)


def _blog(model: str) -> list[Arm]:
    return [
        Arm(f"{model}: held-out items", model, protocol="blog"),
        Arm(f"{model}: held-out ratings", model, PAPER_COLD_CASES),
    ]


# Each search starts near its winner, which only saves time: it walks on wherever that is wrong.
FIRST_PENALTY_BY_WIDTH = {
    20: 100,
    40: 120,
    80: 160,
    100: 180,
    200: 250,
    300: 300,
    400: 350,
    500: 400,
}

STUDIES = {
    "activations": Study(
        [
            _activations("identity", "identity", 4000),
            _activations("sigmoid", "identity", 4500),
            _activations("identity", "sigmoid", 400),
            _activations("sigmoid", "sigmoid", 400),
            _activations("identity", "relu", 4000, **TO_THE_END),
        ]
    ),
    "hidden-units": Study(
        [
            _autorec(str(k), ladder(first, 1.5), hidden=k)
            for k, first in FIRST_PENALTY_BY_WIDTH.items()
        ]
    ),
    "penalty": Study(
        [
            _autorec(f"{value:g}", [value], n_splits=1)
            for value in (10.0, 100.0, 267.0, 400.0, 600.0, 1000.0)
        ]
    ),
    "depth": Study(
        [
            _autorec("500", ladder(400, 1.5), **TO_THE_END),
            _autorec(
                "500-250-500",
                ladder(120, 1.5),
                hidden=(500, 250, 500),
                pretrain_epochs=60,
                **TO_THE_END,
            ),
        ]
    ),
    "optimisers": Study(
        [
            _autorec("lbfgs", ladder(400, 1.5), **TO_THE_END),
            _autorec("rprop", ladder(400, 1.5), **RPROP, **TO_THE_END),
        ]
    ),
    "rating-baselines": Study(
        [
            _baseline("mean"),
            _baseline("biases", penalty=ladder(4)),
            _baseline(
                "rating-knn",
                neighbours=[6, 9, 13, 18, 25, 35, 50, 70, 100],
                shrinkage=ladder(400),
                damping=ladder(0.2),
            ),
            _baseline(
                "biased-mf",
                min_gain=0.0005,  # more of either is always a little better, and twice as slow
                penalty=ladder(1.25, 1.15),
                rank=[8, 16, 32, 64, 128, 256, 512],
                epochs=[25, 50, 100, 200, 400, 800, 1600],
            ),
            _baseline("u-rbm", penalty=ladder(8), hidden=[25, 50, 100, 200, 350, 500, 1000]),
            _baseline("i-rbm", penalty=ladder(8), epochs=[15, 25, 40, 60, 90, 135, 200]),
            _baseline("u-autorec", penalty=ladder(300, 1.5)),
            _autorec("autorec-paper", ladder(400, 1.5)),
            _baseline("autorec-dropout", penalty=ladder(350, 1.5)),
        ],
        datasets=("100k", "1m"),
    ),
    "blog": Study([*_blog("blog-formula"), *_blog("blog-dropout")], datasets=("100k", "1m")),
}
