"""Models as a reader would write them, which the contract suites try beside the presets."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from torch import nn
from torch.nn import functional as F

import autorec_lite as al


class TwoLayer(nn.Module):
    def __init__(self, n_inputs, hidden=200):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(n_inputs, hidden), nn.Sigmoid(), nn.Linear(hidden, n_inputs)
        )

    def forward(self, x):
        return self.layers(x)


class WithOwnLoss(TwoLayer):
    def loss(self, x):
        errors = F.binary_cross_entropy_with_logits(self(x), x, reduction="none")
        return {"loss": errors.sum(dim=1), "clicks": x.sum(dim=1)}


class AlsoClicked(al.RankingModel):
    discount: float = 0.5

    def _fit(self, clicks, validation):
        self.together_ = clicks.matrix.T @ clicks.matrix / (1 + clicks.item_counts) ** self.discount

    def _score(self, history):
        return history @ self.together_


class ItemMeans(al.RatingModel):
    def __init__(self, damping=2):
        self.damping = damping

    def _fit(self, stars, validation):
        gaps = pd.Series(stars.values - self.mean_).groupby(stars.item_indices)
        self.gaps_ = gaps.sum() / (gaps.count() + self.damping)

    def _predict(self, users, items):
        return self.mean_ + np.asarray(self.gaps_[items])


CLASSES = [TwoLayer, WithOwnLoss, AlsoClicked, ItemMeans]
OWN = {
    "own ranker": al.NeuralRanker(TwoLayer, module__hidden=50, learning_rate=0.01),
    "own loss": al.NeuralRanker(WithOwnLoss, learning_rate=0.01),
    "own rater": al.NeuralRater(TwoLayer),
    "own rater by user": al.NeuralRater(TwoLayer, by="user", module__hidden=50, learning_rate=0.01),
    "own subclass": AlsoClicked(discount=0.7),
    "own __init__": ItemMeans(damping=3),
    "own ranking blend": al.RankingBlend(models=[al.NeuralRanker(TwoLayer, epochs=3), al.EASE()]),
    "own rating blend": al.RatingBlend(models=[ItemMeans(), al.BiasBaseline(), al.RatingKNN()]),
}
NAMES = [*al.PRESETS, *OWN]


def make(name, **settings):
    return (
        clone(OWN[name]).set_params(**settings) if name in OWN else al.make_model(name, **settings)
    )
