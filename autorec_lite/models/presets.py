"""Named models: the one table behind the book, the studies and the command line."""

from typing import Any

from autorec_lite.models.blends import RankingBlend, RatingBlend
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.denoising import DenoisingAutoencoder
from autorec_lite.models.ranking.ease import EASE
from autorec_lite.models.ranking.factorisation import WMF
from autorec_lite.models.ranking.hybrid import Hybrid
from autorec_lite.models.ranking.item_item import SLIM, ItemKNN
from autorec_lite.models.ranking.linear_vae import LinearVAE
from autorec_lite.models.ranking.popularity import Popularity, Trending
from autorec_lite.models.ranking.vae import ClusterVAE
from autorec_lite.models.rating.autorec import AutoRec
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.baselines import BiasBaseline, MeanBaseline
from autorec_lite.models.rating.bayesian import BayesianMF
from autorec_lite.models.rating.factorisation import BiasedMF
from autorec_lite.models.rating.neighbours import RatingKNN
from autorec_lite.models.rating.rbm import RBM
from autorec_lite.models.settings import one_of

_PAPER = {
    "baseline": False,
    "optimizer": "lbfgs",
    "penalty": 400.0,
    "epochs": 300,
    "cold": "midpoint",
}
_BLOG = {
    "baseline": False,
    "input_dropout": 0.0,
    "one_cycle": False,
    "reduction": "mean",
    "weight_decay": 1e-5,
}

PRESETS: dict[str, tuple[type[RatingModel | RankingModel], dict[str, Any]]] = {
    "mean": (MeanBaseline, {}),
    "biases": (BiasBaseline, {}),
    "rating-knn": (RatingKNN, {}),
    "biased-mf": (BiasedMF, {}),
    "i-rbm": (RBM, {"by": "item"}),
    "u-rbm": (RBM, {"by": "user", "hidden": 200}),
    "autorec-paper": (AutoRec, _PAPER),
    "u-autorec": (
        AutoRec,
        _PAPER | {"by": "user", "weight_scale": 0.002, "epochs": None, "patience": 20},
    ),
    "autorec-dropout": (AutoRec, {}),
    "blog-formula": (
        AutoRec,
        _BLOG | {"penalty": 1e-4, "learning_rate": 0.012, "weight_scale": 1.0, "epochs": 100},
    ),
    "blog-dropout": (
        AutoRec,
        _BLOG
        | {"penalty": 0.0, "hidden_dropout": 0.1, "learning_rate": 1e-4}
        | {"weight_scale": None, "epochs": 50},
    ),
    "bayesian-mf": (BayesianMF, {}),
    "best-rating": (RatingBlend, {}),
    "popularity": (Popularity, {}),
    "trending": (Trending, {}),
    "item-knn": (ItemKNN, {}),
    "wmf": (WMF, {}),
    "slim": (SLIM, {}),
    "ease": (EASE, {}),
    "dae": (DenoisingAutoencoder, {}),
    "sdae": (DenoisingAutoencoder, {"hidden": (600, 200, 600), "pretrain_epochs": 10}),
    "cdae": (DenoisingAutoencoder, {"user_vectors": True, "likelihood": "logistic"}),
    "mult-vae": (ClusterVAE, {"n_clusters": 0, "beta": 0.2}),
    "cvae-paper": (ClusterVAE, {}),
    "linear-vae": (LinearVAE, {}),
    "hybrid": (Hybrid, {}),
    "best-ranking": (RankingBlend, {}),
}


def make_model(name: str, **settings: Any) -> RatingModel | RankingModel:
    """Return the named model, unfitted. `settings` override the preset's."""
    one_of(PRESETS).require("model", name)
    model_class, preset = PRESETS[name]
    return model_class(**preset).set_params(**settings)
