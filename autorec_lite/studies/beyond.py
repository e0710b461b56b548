"""The studies of chapter 11: from each paper's model to our best, one change a step.

The papers' own models, AutoRec's default and EASE are rows of the two baseline studies.
"""

from typing import Any

from autorec_lite.studies.autorec_paper import PAPER_COLD_CASES
from autorec_lite.studies.plan import Arm, Study, ladder
from autorec_lite.studies.vae_paper import MIN_GAIN, TUNING

MIN_RMSE_GAIN = 0.0002
LAMBDA, BETA, PENALTY = {"penalty": ladder(400, 1.5)}, {"beta": ladder(0.2)}, {"penalty": ladder(5)}
# The clustering VAE's ways, which the ranking ladder gives up one by one.
PLAIN: dict[str, Any] = {"penalty": 0.0, "balance": 0.0, "n_clusters": 20}
STEADY: dict[str, Any] = {"one_cycle": False, "learning_rate": 3e-3, "patience": 10, "epochs": 200}


def _rating(label: str, model: str, tune: dict | None = None, **settings: Any) -> Arm:
    return Arm(label, model, PAPER_COLD_CASES | settings, tune or {}, min_gain=MIN_RMSE_GAIN)


def _ranking(label: str, model: str, tune: dict | None = None, **settings: Any) -> Arm:
    return Arm(label, model, settings, tune or {}, "users", MIN_GAIN)


def _autorec(label: str, **settings: Any) -> Arm:
    return _rating(label, "autorec-dropout", {"penalty": ladder(350, 1.5)}, **settings)


def _vae(label: str, tune: dict, **settings: Any) -> Arm:
    return _ranking(label, "linear-vae", tune, **settings)


STUDIES = {
    "beyond": Study(
        [
            _rating("start from the biases", "autorec-paper", LAMBDA, baseline=True, patience=75),
            _autorec("Adam in batches", input_dropout=0.0),
            _rating("best-rating", "best-rating", {"weight": [0.1, 0.2, 0.3, 0.4, 0.5]}),
            _rating("bayesian-mf", "bayesian-mf"),
            _rating("plain prior", "bayesian-mf", patterns=0),
            _autorec("1,000 hidden units", hidden=1000),
            _autorec("hidden dropout", hidden_dropout=0.1),
            _ranking("less dropout", "cvae-paper", BETA, input_dropout=0.3),
            _vae("no hidden layers", BETA, **PLAIN, **STEADY, likelihood="multinomial"),
            _vae("logistic likelihood", BETA, **PLAIN, **STEADY),
            _vae("annealing", BETA, **PLAIN),
            _vae("weight penalty", BETA | PENALTY, balance=0.0, n_clusters=20),
            _vae("balanced users", BETA | PENALTY, n_clusters=20),
            _vae("no clusters", BETA | PENALTY),
            _ranking("blend with SLIM", "best-ranking", {"weight": [0.2, 0.4, 0.6, 0.8, 1.0]}),
            _ranking("ease, all settings", "ease"),
            _ranking("best-ranking", "best-ranking"),
            _vae("z of 600", PENALTY, hidden=600),
            _vae("multinomial again", PENALTY, likelihood="multinomial"),
        ]
    ),
    # Our recipes from MovieLens 1M, against the papers' models tuned for each set.
    "beyond-small": Study(
        [
            _rating("autorec-paper", "autorec-paper", {"penalty": ladder(178, 1.5)}, patience=75),
            _rating("bayesian-mf", "bayesian-mf"),
            _rating("best-rating", "best-rating", weight=0.3),
            _ranking("cvae-paper", "cvae-paper", TUNING["cvae-paper"]),
            _ranking("linear-vae", "linear-vae"),
            _ranking("blend with SLIM", "best-ranking", weight=0.6),
        ],
        datasets=("100k", "latest-small"),
    ),
}
