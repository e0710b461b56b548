"""What every model shares: tuning and refitting, top-N lists by id, and saving."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from os import PathLike
from types import NoneType
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from autorec_lite.data.ids import UNKNOWN, Indices, require_ids
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.checks import require_choice, require_count
from autorec_lite.models.saving import write_model
from autorec_lite.models.search import best_on_ladder
from autorec_lite.models.top_n import top_unseen
from autorec_lite.training import Validation, reusing_memory, sharing_cores


@dataclass(kw_only=True, eq=False, repr=False)
class Model(BaseEstimator, ABC):
    """Settings go in the constructor, `fit` starts afresh, and learned state ends in `_`.

    After `fit`, `history_` has a row per epoch of the final run, `chosen_` holds the settings
    that were chosen on validation data, and `trials_` has the epochs of every run that it scored.
    """

    seed: int = 0
    progress: bool = True

    @abstractmethod
    def _fit(self, data: Ratings, validation: Validation | None) -> None:
        """Learn from `data`. Iterative models hand `validation` to the training loop."""

    @abstractmethod
    def _scorer(self, validation: Any) -> Validation:
        """Wrap held-out data as a score, so that `_fit` never sees the answers."""

    @abstractmethod
    def _score_users(self, users: Indices) -> Floats:
        """Return a score for every item: (users, items)."""

    def recommend_many(self, users: ArrayLike | None = None, n: int = 10) -> pd.DataFrame:
        """Return the n best unseen items of each of these training users, or of them all."""
        self._require_fitted()
        ids = self.train_.user_ids
        rows = np.arange(len(ids)) if users is None else require_ids(ids, users, "user")
        seen = self._seen(rows)
        items, scores = top_unseen(lambda part: self._score_users(rows[part]), seen, n)
        table = self._as_table(items, scores)
        table.insert(0, "user", ids[rows].repeat((items != UNKNOWN).sum(axis=1)))
        return table

    def find_items(self, text: str) -> pd.DataFrame:
        """Look up item ids by part of a title."""
        self._require_fitted()
        return self.train_.find_items(text)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one safetensors file, which holds its training ratings too."""
        self._require_fitted()
        write_model(path, type(self).__name__, self._portable_settings(), self._saved_state())

    def _portable_settings(self) -> dict[str, Any]:
        """Every setting but `checkpoint`, which is a folder of one computer."""
        return {name: value for name, value in self.get_params().items() if name != "checkpoint"}

    def _result_settings(self) -> dict[str, Any]:
        """The settings that can change what is learned."""
        return {name: v for name, v in self._portable_settings().items() if name != "progress"}

    def _seen(self, users: Indices) -> csr_array:
        return self.train_.matrix[users]

    def _ladder(self, train: Ratings) -> tuple[str, float] | None:
        """The setting to tune, if one is open, and the value to start from."""
        return None

    def _stops_early(self) -> bool:
        return False

    def _uses_validation(self, train: Ratings) -> bool:
        """Whether a first fit, scored on validation data, is of any use before the refit."""
        return self._ladder(train) is not None

    def _tunes_unasked(self, train: Ratings) -> bool:
        """Whether `fit(train)` holds out validation data of its own."""
        return self._ladder(train) is not None

    def _check_settings(self) -> None:
        for field in fields(self):
            if getattr(self, field.name) is None and NoneType not in get_args(field.type):
                raise ValueError(f"{field.name} must have a value, not None.")
            if bool in (field.type, *get_args(field.type)):
                require_choice([True, False, None], **{field.name: getattr(self, field.name)})
        require_count(0, seed=self.seed)

    def _tune_and_fit(self, train: Ratings, validation: Any, refit_on: Ratings | None) -> Self:
        if validation is None:
            fitted = self._trial(train)
        elif refit_on is not None and not self._uses_validation(train):
            fitted = self._trial(refit_on)
        else:
            fitted, chosen, trials = self._choose(train, validation)
            if refit_on is not None:
                fitted = self._trial(refit_on, **chosen)
            fitted.chosen_, fitted.trials_ = chosen, trials
        # Copies did all the work, so a fit that fails leaves this model as it was.
        for name in self._learned_state():
            delattr(self, name)
        self.__dict__.update(fitted._learned_state())
        return self

    def _choose(self, train: Ratings, validation: Any) -> tuple[Self, dict[str, Any], pd.DataFrame]:
        trials = []

        def attempt(**choice: Any) -> tuple[float, tuple[Self, dict[str, Any]]]:
            model = self._trial(train, validation, **choice)
            trials.append(model.history_.assign(**choice))
            scorer, kept = model._scorer(validation), model.history_.query("kept").iloc[0]
            if self._stops_early():
                choice["epochs"] = int(kept["epoch"])
            return kept[scorer.name] * (-1 if scorer.higher_is_better else 1), (model, choice)

        model, chosen = best_on_ladder(attempt, self._ladder(train))
        return model, chosen, pd.concat(trials, ignore_index=True)

    def _trial(self, data: Ratings, validation: Any = None, **choice: Any) -> Self:
        """Return a copy with these settings, fitted once on `data`."""
        model = clone(self).set_params(**choice)
        prepared = model._prepare(data)
        scorer = None if validation is None else model._scorer(validation)
        with reusing_memory(), sharing_cores():
            model._fit(prepared, scorer)
        if scorer and model.history_.empty:
            model.history_ = pd.DataFrame({scorer.name: [scorer.score()], "kept": True})
        return model

    def _prepare(self, data: Ratings) -> Ratings:
        self.train_, self.history_ = data, pd.DataFrame()
        self.chosen_: dict[str, Any] = {}
        self.trials_ = pd.DataFrame()
        return data

    def _learned_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _saved_state(self) -> dict[str, Any]:
        return self._learned_state()

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _require_fitted(self) -> None:
        if not hasattr(self, "train_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _as_table(self, items: Indices, scores: Floats) -> pd.DataFrame:
        listed = items != UNKNOWN
        table = pd.DataFrame({"item": self.train_.item_ids[items[listed]], "score": scores[listed]})
        if self.train_.catalogue is not None:
            table["title"] = self.train_.catalogue["title"].array[items[listed]]
        return table
