"""What the two bases share: top-N lists by id, and saving."""

from abc import ABC, abstractmethod
from os import PathLike
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.exceptions import NotFittedError

from autorec_lite.data.ids import UNKNOWN, Indices, require_ids
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.estimator import Estimator
from autorec_lite.models.saving import write_model
from autorec_lite.models.settings import FLAG, WHOLE
from autorec_lite.models.top_n import top_unseen
from autorec_lite.training import Validation


class Model(
    Estimator,
    ABC,
    saves={"train": "train_", "history": "history_", "chosen": "chosen_", "trials": "trials_"}
    | {"chosen_on": "chosen_on_"},
):
    """Settings go in the constructor, `fit` starts afresh, and learned state ends in `_`.

    After `fit`, `history_` has a row per epoch of the final run, `chosen_` holds the settings
    that were chosen on validation data, and `trials_` has the epochs of every run that it scored.
    """

    seed: Annotated[int, WHOLE, "fixes every random choice."] = 0
    progress: Annotated[bool, FLAG, "show a progress bar."] = True

    _needs_no_refit: ClassVar[tuple[str, ...]] = ()  # settings that are read only when scoring
    _worthwhile_gain: ClassVar[float] = 0.0  # tuning goes on only after a step that gains more

    @abstractmethod
    def _fit(self, data: Ratings, validation: Validation | None) -> None:
        """Learn from `data`. `validation.score()` scores the model as it stands."""

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        """For each setting that may be left at None, its values in order. The middle is first."""
        return {}

    def _setting(self, name: str) -> Any:
        """An open setting's value: as given, else as chosen, else the one that tuning starts at."""
        if (given := getattr(self, name)) is not None:
            return given
        values = self._open_settings(self.train_)[name]
        return self.chosen_.get(name, values[len(values) // 2])

    def _after_trials(self, validation: Any) -> None:
        """The best trial may add to `chosen_` here."""

    def _floats_needed(self, train: Ratings) -> float:
        """About how many 32-bit numbers a fit holds at its peak."""
        return 0

    @abstractmethod
    def _score_users(self, users: Indices) -> Floats:
        """Return a score for every item: (users, items)."""

    def recommend_many(self, users: ArrayLike | None = None, n: int = 10) -> pd.DataFrame:
        """Return the n best unseen items of each of these training users, or of them all."""
        self._require_fitted()
        ids = self.train_.user_ids
        rows = np.arange(len(ids)) if users is None else require_ids(ids, users, "user")
        items, scores = top_unseen(
            lambda part: self._score_users(rows[part]), self._seen(rows), n, self.train_.item_counts
        )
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
        write_model(path, self)

    def _prepare(self, data: Ratings) -> Ratings:
        self.train_, self.history_, self.trials_ = data, pd.DataFrame(), pd.DataFrame()
        self.chosen_: dict[str, Any] = {}
        self.chosen_on_ = np.zeros(0, dtype=np.uint64)  # the `pair_hashes` of the validation data
        return data

    def _seen(self, users: Indices) -> csr_array:
        return self.train_.matrix[users]

    def _checked(self, output: Any, shape: tuple[int, ...], source: str) -> Floats:
        """Return what a subclass gave as an array of floats, if it has the right shape."""
        array = np.asarray(output.toarray() if issparse(output) else output)
        if array.shape != shape:
            name = f"{type(self).__name__}.{source}"
            raise ValueError(f"{name} must return the shape {shape}, not {array.shape}.")
        return array if array.dtype.kind == "f" else array.astype(float)

    def _require_fitted(self) -> None:
        if not hasattr(self, "train_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _as_table(self, items: Indices, scores: Floats) -> pd.DataFrame:
        listed = items != UNKNOWN
        table = pd.DataFrame({"item": self.train_.item_ids[items[listed]], "score": scores[listed]})
        if self.train_.catalogue is not None:
            table["title"] = self.train_.catalogue["title"].array[items[listed]]
        return table
