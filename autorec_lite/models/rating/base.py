"""The base of every rating model: ids, the rating scale, cold cases, tuning and refitting."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from autorec_lite.data.ids import UNKNOWN, Indices, as_index, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Floats, Mask, Ratings, require_ratings
from autorec_lite.data.scale import checked_scale, scale_of
from autorec_lite.data.splits import split_ratings
from autorec_lite.metrics import rmse
from autorec_lite.models.base import Model
from autorec_lite.models.lookup import known_items, look_up
from autorec_lite.models.rating.biases import BIAS_PENALTY, fit_biases
from autorec_lite.models.rating.tastes import Tastes, tastes_in
from autorec_lite.models.settings import AMOUNT, FLAG, Rule, check_settings
from autorec_lite.models.tuning import tune_and_fit, wants_validation
from autorec_lite.training import Validation

ONE_STAR, FIVE_STARS = 1.0, 5.0
MIN_RATINGS_TO_TUNE = 50
BIAS_PENALTIES, SHARES, CLEAR_GAIN = (1.0, 2.0, 4.0, 8.0), (0.0, 0.25, 0.5, 0.75, 1.0), 0.001
TASTERS, SCORES_FOR_TASTES = 1000, 20_000_000
UNEXPLAINED = 0.75  # about the share of the biases' squared error that tastes do not explain
FOR_LIKES = "For a list of liked items, use a ranking model such as ease or mult-vae."
SAVES = {
    "lowest": "lowest_",
    "highest": "highest_",
    "mean": "mean_",
    "user_biases": "user_biases_",
    "item_biases": "item_biases_",
    "user_is_warm": "user_is_warm_",
    "item_is_warm": "item_is_warm_",
}


class RatingModel(Model, saves=SAVES):
    """Predicts ratings. Subclasses see indices, and ratings rescaled to one to five stars."""

    cold: Annotated[
        Literal["biases", "midpoint"],
        'what a user or item with no training rating gets: whatever the "biases" know of the other '
        'one, or the "midpoint" of the scale, which is the AutoRec paper\'s 3.',
    ] = "biases"
    refit: Annotated[bool, FLAG, "after choosing on validation ratings, learn from those too."] = (
        True
    )
    toward_biases: Annotated[
        float | None,
        Rule("a number from 0 to 1", lambda share: AMOUNT.allows(share) and share <= 1),
        "the share of each prediction that is left to the biases. None: 0, unless the model "
        "chooses its penalty and does clearly better with more, as on very sparse ratings.",
    ] = None
    bias_penalty: Annotated[
        float | None, AMOUNT, "on those biases. None: 4, or chosen along with `toward_biases`."
    ] = None

    @abstractmethod
    def _predict(self, users: Indices, items: Indices) -> Floats:
        """Return the stars for these pairs, each with training ratings on both sides."""

    def fit(self, train: Ratings, validation: Ratings | None = None) -> Self:
        """Learn from `train`.

        Open settings (the penalty, and when to stop) are chosen on `validation`, or else on a
        tenth of `train`. The model then learns afresh from all the ratings that it was given.
        """
        check_settings(self)
        require_ratings("train", train)
        everything = train
        if validation is not None:
            require_ratings("validation", validation)
            everything = train.merge(validation)
        scale = checked_scale(everything.values)
        everything, train = (part.select(scale.holds(part.values)) for part in (everything, train))
        if validation is not None:
            validation = validation.select(scale.holds(validation.values))
        elif wants_validation(self, train) and len(train) >= MIN_RATINGS_TO_TUNE:
            split = split_ratings(train, self.seed, test=0)
            train, validation = split.train, split.validation
        elif wants_validation(self, train):
            notice(
                f"{len(train)} ratings are too few to tune {type(self).__name__}, so it is untuned."
            )
        tune_and_fit(self, train, validation, everything if self.refit else None)
        return self

    def predict(
        self,
        users: ArrayLike | None = None,
        items: ArrayLike | None = None,
        *,
        history: Any = None,
        skip_unknown: bool = False,
    ) -> Floats:
        """Return the rating of each (user, item) pair, within the training range.

        For a newcomer, give their `history` of {item: rating} in place of `users`.
        """
        return self._predict_named(users, items, history, skip_unknown)[0]

    def predict_table(
        self,
        users: ArrayLike | None = None,
        items: ArrayLike | None = None,
        *,
        history: Any = None,
        skip_unknown: bool = False,
    ) -> pd.DataFrame:
        """Return `predict` beside the ids, with `cold` marking the pairs that got a fallback."""
        ratings, is_warm = self._predict_named(users, items, history, skip_unknown)
        ids = ({} if users is None else {"user": as_index(users)}) | {"item": as_index(items)}
        return pd.DataFrame(ids | {"rating": ratings, "cold": ~is_warm})

    def _predict_named(
        self, users: Any, items: Any, history: Any, skip: bool
    ) -> tuple[Floats, Mask]:
        self._require_fitted()
        if items is None or (users is None) == (history is None):
            raise ValueError("Give items, and either users or a newcomer's history.")
        columns = look_up(self.train_, items, strict=False)
        if history is not None:
            stars, known = self._scores(self._history(history, skip))[0], columns != UNKNOWN
            stars = np.where(known, stars[columns], stars.mean()).astype(float)
            return self._to_ratings(stars), known & self.item_is_warm_[columns]
        rows = find_ids(self.train_.user_ids, users)
        if len(rows) != len(columns):
            raise ValueError(f"Got {len(rows)} users and {len(columns)} items; they must pair up.")
        return self._to_ratings(self._predict_any(rows, columns)), self._is_warm(rows, columns)

    def _history(self, history: Any, skip_unknown: bool) -> csr_array:
        if not isinstance(history, Mapping | pd.Series):
            raise ValueError(f"A rating model's history is {{item: rating}}. {FOR_LIKES}")
        given = pd.to_numeric(pd.Series(dict(history), dtype=object), errors="coerce").to_numpy(
            float
        )
        step = self._one_star_step()
        if not ((self.lowest_ - step < given) & (given < self.highest_ + step)).all():
            raise ValueError(f"Ratings must be numbers from {self.lowest_:g} to {self.highest_:g}.")
        items = known_items(self.train_, list(history.keys()), skip_unknown)
        stars, items = (
            (ONE_STAR + (given - self.lowest_) / step)[items != UNKNOWN],
            items[items != UNKNOWN],
        )
        if len(set(items)) < len(items):
            raise ValueError("The history names an item twice.")
        return csr_array((stars, (np.zeros_like(items), items)), (1, self.train_.n_items))

    def _scores(self, history: csr_array) -> Floats:
        return self._tastes.stars(history)

    def _raw_scores(self, history: csr_array) -> Floats:
        return self._to_ratings(self._scores(history), clip=False)

    def _vectors(self) -> Floats:
        return self._tastes.vectors[:, 1:]

    @cached_property
    def _tastes(self) -> Tastes:
        warm = np.flatnonzero(self.user_is_warm_)
        n = min(len(warm), TASTERS, max(SCORES_FOR_TASTES // self.train_.n_items, 100))
        users = np.random.default_rng(0).choice(warm, n, replace=False)
        errors = self._residuals(self._to_stars(self.train_)).values
        return tastes_in(self._score_users(users), max(UNEXPLAINED * errors.var(), 0.01))

    def _score_users(self, users: Indices) -> Floats:
        stars = self._predict_rows(users)  # not clipped, which would tie the best
        if share := self._toward_biases():
            stars += share * (self._baseline_rows(users) - stars)
        cold_users, cold_items = ~self.user_is_warm_[users], np.flatnonzero(~self.item_is_warm_)
        stars[:, cold_items] = self._fallback(users[:, None], cold_items)
        stars[cold_users] = self._fallback(users[cold_users, None], np.arange(stars.shape[1]))
        return stars

    def _predict_rows(self, users: Indices) -> Floats:
        """These users' stars for every item. A model may know a quicker way than pair by pair."""
        items = np.arange(self.train_.n_items)
        stars = self._predict_own(np.repeat(users, len(items)), np.tile(items, len(users)))
        return stars.reshape(len(users), len(items))

    def _as_table(self, items: Indices, scores: Floats) -> pd.DataFrame:
        return super()._as_table(items, self._to_ratings(scores))

    def _bias_penalty(self) -> float:
        chosen = self.chosen_.get("bias_penalty", BIAS_PENALTY)
        return chosen if self.bias_penalty is None else self.bias_penalty

    def _toward_biases(self) -> float:
        chosen = self.chosen_.get("toward_biases", 0)
        return chosen if self.toward_biases is None else self.toward_biases

    def _after_trials(self, validation: Ratings) -> None:
        """A model that tunes itself must not lose to tuned biases."""
        if "penalty" not in self.chosen_ or self.toward_biases is not None:
            return
        stars = self._to_stars(self.train_)

        def variant(penalty: float, share: float) -> RatingModel:
            model = copy(self)
            model.mean_, model.user_biases_, model.item_biases_ = fit_biases(stars, penalty)
            model.chosen_ = self.chosen_ | {"bias_penalty": penalty, "toward_biases": share}
            return model

        def error(model: RatingModel) -> float:
            return model._scorer(validation).score()

        penalties = BIAS_PENALTIES if self.bias_penalty is None else [self.bias_penalty]
        penalty = min(penalties, key=lambda penalty: error(variant(penalty, 1)))
        best = min((variant(penalty, share) for share in SHARES), key=error)
        if error(best) < (1 - CLEAR_GAIN) * error(self):
            self.__dict__.update(vars(best))

    def _prepare(self, ratings: Ratings) -> Ratings:
        super()._prepare(ratings)
        scale = scale_of(ratings.values)
        self.lowest_, self.highest_ = scale.lowest, scale.highest
        self.user_is_warm_, self.item_is_warm_ = ratings.user_counts > 0, ratings.item_counts > 0
        stars = self._to_stars(ratings)
        self.mean_, self.user_biases_, self.item_biases_ = fit_biases(stars, self._bias_penalty())
        return stars

    def _scorer(self, validation: Ratings) -> Validation:
        users, items = self.train_.locate(validation)
        return Validation(
            "validation_rmse",
            lambda: rmse(validation.values, self._to_ratings(self._predict_any(users, items))),
            data=validation,
        )

    def _is_warm(self, users: Indices, items: Indices) -> Mask:
        known = (users != UNKNOWN) & (items != UNKNOWN)
        return known & self.user_is_warm_[users] & self.item_is_warm_[items]

    def _predict_any(self, users: Indices, items: Indices) -> Floats:
        stars = self._predict_own(users, items)
        if share := self._toward_biases():
            stars += share * self._is_warm(users, items) * (self._baseline(users, items) - stars)
        return stars

    def _predict_own(self, users: Indices, items: Indices) -> Floats:
        warm, stars = self._is_warm(users, items), self._fallback(users, items)
        if warm.any():
            predicted = self._predict(users[warm], items[warm])
            stars[warm] = self._checked(predicted, (int(warm.sum()),), "_predict")
        return stars

    def _fallback(self, users: Indices, items: Indices) -> Floats:
        stars = self._baseline(users, items)
        return stars if self.cold == "biases" else np.full_like(stars, (ONE_STAR + FIVE_STARS) / 2)

    def _baseline_rows(self, users: Indices) -> Floats:
        return np.add.outer(self.mean_ + self.user_biases_[users], self.item_biases_, dtype="f4")

    def _baseline(self, users: Indices, items: Indices) -> Floats:
        user_biases = np.where(users == UNKNOWN, 0, self.user_biases_[users])
        return self.mean_ + user_biases + np.where(items == UNKNOWN, 0, self.item_biases_[items])

    def _residuals(self, stars: Ratings) -> Ratings:
        baseline = self._baseline(stars.user_indices, stars.item_indices)
        return stars.with_values(stars.values - baseline)

    def _one_star_step(self) -> float:
        return (self.highest_ - self.lowest_) / (FIVE_STARS - ONE_STAR) or 1.0

    def _to_stars(self, ratings: Ratings) -> Ratings:
        # One set of defaults then suits any scale, and no rating looks like a missing zero.
        return ratings.with_values(
            ONE_STAR + (ratings.values - self.lowest_) / self._one_star_step()
        )

    def _to_ratings(self, stars: Floats, clip: bool = True) -> Floats:
        ratings = self.lowest_ + (stars - ONE_STAR) * self._one_star_step()
        return ratings.clip(self.lowest_, self.highest_) if clip else ratings
