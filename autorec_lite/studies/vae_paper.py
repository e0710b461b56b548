"""The studies that test the five claims of Han and Ye (2019)."""

from autorec_lite.studies.plan import Arm, Study, ladder

MIN_GAIN = 0.002  # about the paired standard error of NDCG@100 on 600 validation users
DROPOUTS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95]
DENOISING = {"weight_decay": ladder(1e-3, 3), "input_dropout": DROPOUTS}
# A VAE trains for 25 epochs at the least, which on small data is too long at the default rate.
VARIATIONAL = {"beta": ladder(0.2), "input_dropout": DROPOUTS, "learning_rate": ladder(3e-3, 3, 3)}

# Every model gets the same search, over its regularisation and its capacity or noise.
TUNING: dict[str, dict] = {
    "popularity": {},
    "item-knn": {"neighbours": [round(n) for n in ladder(64, rungs=6)], "shrinkage": ladder(10, 3)},
    "wmf": {
        "penalty": ladder(30, 1.5),
        "confidence": ladder(3, 1.5),
        "rank": [8, 16, 32, 64, 128, 256, 512],
    },
    "slim": {"l1": ladder(2), "l2": ladder(250)},
    "ease": {"penalty": ladder(500, 1.5)},
    "dae": DENOISING,
    "sdae": DENOISING,
    "cdae": DENOISING,
    "mult-vae": VARIATIONAL,
    "cvae-paper": VARIATIONAL,
}


def _tuned(model: str, share: float = 1.0) -> Arm:
    return Arm(model, model, tune=TUNING[model], protocol="users", min_gain=MIN_GAIN, share=share)


def _clustering_vae(**setting: float) -> Arm:
    (value,) = setting.values()
    return Arm(f"{value:g}", "cvae-paper", setting, protocol="users")


STUDIES = {
    "beta": Study([_clustering_vae(beta=tenths / 10) for tenths in range(11)]),
    "clusters": Study([_clustering_vae(n_clusters=n) for n in (0, 1, 2, *range(5, 51, 5))]),
    "epochs": Study(
        [
            Arm(f"{rate}", "cvae-paper", {"learning_rate": rate, "patience": 20}, protocol="users")
            for rate in (0.001, 0.003)
        ]
    ),
    "ranking-baselines": Study([_tuned(model) for model in TUNING], datasets=("100k", "1m")),
    "sparsity": Study(
        [
            _tuned(model, share)
            for share in (1.0, 0.5, 0.25)
            for model in ("dae", "sdae", "cvae-paper")
        ]
    ),
}
