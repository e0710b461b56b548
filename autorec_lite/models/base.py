"""What the two bases share: settings, tuning, scoring lists, and saving."""

from abc import abstractmethod
from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from autorec_lite.data.ids import UNKNOWN, Indices, find_ids, require_ids
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.data.splits import MIN_CLICKS_FOR_TARGETS, HeldOutUsers
from autorec_lite.models.estimator import Estimator
from autorec_lite.models.saving import write_model
from autorec_lite.models.serving import Serving
from autorec_lite.models.settings import FLAG, WHOLE
from autorec_lite.training import Validation


@dataclass(frozen=True)
class Hits:
    """Where each held-out user's targets fell in their list."""

    users: pd.Index  # those with a target in the catalogue
    at_rank: np.ndarray  # (users, ranks), true for a target
    n_targets: Indices  # with those that the model cannot rank, which are misses
    items: Indices  # (users, ranks), the lists themselves


class Model(
    Estimator,
    Serving,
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

    def hits(self, held_out: HeldOutUsers | Ratings, n: int) -> Hits:
        """Rank n items for each user, and then look up which of them are targets.

        Clicks alone are the targets of training users, who get `recommend_many`'s lists.
        """
        self._require_fitted()
        wanted = held_out if isinstance(held_out, Ratings) else held_out.targets
        history = None if isinstance(held_out, Ratings) else held_out.history
        if not len(wanted):
            raise ValueError(
                "No held-out user has a target: they have too few clicks. A split by time needs "
                f"users who return, and a random one {MIN_CLICKS_FOR_TARGETS} known clicks each."
            )
        # The split's catalogue counts too, or a model could skip the users that it cannot serve.
        among = getattr(held_out, "among", None)
        lists = (self.train_.item_ids, getattr(history, "item_ids", None), among)
        known = [find_ids(ids, wanted.item_ids) != UNKNOWN for ids in lists if ids is not None]
        if not (scored := wanted.matrix @ np.any(known, axis=0) > 0).any():
            raise ValueError("No held-out user has a target among the training items.")
        allowed = (
            None
            if among is None
            else np.flatnonzero(find_ids(among, self.train_.item_ids) != UNKNOWN)
        )
        items = self._lists(wanted.user_ids[scored], history, n, allowed)
        if not items.size:  # the model knows none of the items that may be listed
            items = np.full((len(items), 1), UNKNOWN)
        rows = np.repeat(np.flatnonzero(scored), items.shape[1])
        found = self._in_catalogue(wanted)[rows, items.ravel()].reshape(items.shape)
        at_rank = (found > 0) & (items != UNKNOWN)
        return Hits(wanted.user_ids[scored], at_rank, wanted.user_counts[scored], items)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one safetensors file, which holds its training ratings too."""
        self._require_fitted()
        write_model(path, self)

    def _prepare(self, data: Ratings) -> Ratings:
        self.train_, self.history_, self.trials_ = data, pd.DataFrame(), pd.DataFrame()
        self.chosen_: dict[str, Any] = {}
        self.chosen_on_ = np.zeros(0, dtype=np.uint64)  # the `pair_hashes` of the validation data
        return data

    def _lists(self, users: pd.Index, history: Ratings | None, n: int, allowed: Any) -> Indices:
        if history is None:
            return self._rank_users(require_ids(self.train_.user_ids, users, "user"), n, allowed)[0]
        low = self._in_catalogue(history.disliked, users) if history.disliked else None
        return self._rank(self._in_catalogue(history, users), n, allowed, low)[0]

    def _in_catalogue(self, clicks: Ratings, user_ids: pd.Index | None = None) -> csr_array:
        """Return `clicks` as a matrix of these users, or all of its own, by our items."""
        user_ids = clicks.user_ids if user_ids is None else user_ids
        users = find_ids(user_ids, clicks.user_ids)[clicks.user_indices]
        items = find_ids(self.train_.item_ids, clicks.item_ids)[clicks.item_indices]
        known = (users != UNKNOWN) & (items != UNKNOWN)
        return self._clicks(users[known], items[known], len(user_ids))

    def _clicks(self, users: Indices, items: Indices, n_users: int) -> csr_array:
        places = (users.astype(np.int32), items.astype(np.int32))
        return csr_array((np.ones(len(items), np.float32), places), (n_users, self.train_.n_items))

    def _checked(self, output: Any, shape: tuple[int, ...], source: str) -> Floats:
        """Return what a subclass gave as an array of floats, if it has the right shape."""
        array = np.asarray(output.toarray() if issparse(output) else output)
        if array.shape != shape:
            name = f"{type(self).__name__}.{source}"
            raise ValueError(f"{name} must return the shape {shape}, not {array.shape}.")
        return array if array.dtype.kind == "f" else array.astype(float)
