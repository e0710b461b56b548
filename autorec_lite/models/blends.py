"""Our two best recipes: each is the weighted mean of two models that err differently."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

from scipy.sparse import csr_array

from autorec_lite.data.ids import Indices
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.models.base import Model
from autorec_lite.models.checks import require_amount
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.item_item import SLIM
from autorec_lite.models.ranking.linear_vae import LinearVAE
from autorec_lite.models.rating.autorec import AutoRec
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.rating.bayesian import BayesianMF
from autorec_lite.training import Validation


@dataclass(kw_only=True, eq=False, repr=False)
class Blend(Model):
    """An autoencoder and a partner. Each is fitted, and tunes itself, on the training data alone.

    Args:
        weight: the autoencoder's weight. The partner has the rest.
        device, checkpoint: the autoencoder's.
    """

    weight: float
    device: str = "auto"
    checkpoint: str | PathLike[str] | None = None

    @abstractmethod
    def _classes(self) -> tuple[Any, Any]:
        """The autoencoder's class and the partner's."""

    def _fit(self, data: Ratings, validation: Validation | None) -> None:
        autoencoder, partner = self._classes()
        shared = {"seed": self.seed, "progress": self.progress}
        members = [autoencoder(**shared, device=self.device, checkpoint=self.checkpoint)]
        self.members_ = [member.fit(self.train_) for member in [*members, partner(**shared)]]

    def _mix(self, answer: Callable[[Any], Floats]) -> Floats:
        autoencoder, partner = map(answer, self.members_)
        return self.weight * autoencoder + (1 - self.weight) * partner

    def _saved_state(self) -> dict[str, Any]:
        members = [
            {"settings": member._portable_settings(), **member._saved_state(), "train_": None}
            for member in self.members_
        ]
        return super()._saved_state() | {"members_": members}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"members_": []})
        for member_class, saved in zip(self._classes(), state["members_"], strict=True):
            self.members_.append(member_class(**saved.pop("settings")))
            self.members_[-1]._restore(saved | {"train_": self.train_})

    def _check_settings(self) -> None:
        super()._check_settings()
        require_amount(weight=self.weight)
        if self.weight > 1:
            raise ValueError(f"weight must be from 0 to 1, not {self.weight!r}.")


@dataclass(kw_only=True, eq=False, repr=False)
class RatingBlend(Blend, RatingModel):
    """`weight` times `AutoRec`, and the rest `BayesianMF`. After `fit` they are in `members_`."""

    weight: float = 0.3

    def _classes(self) -> tuple[Any, Any]:
        return AutoRec, BayesianMF

    def _predict(self, users: Indices, items: Indices) -> Floats:
        return self._mix(lambda member: member._predict(users, items))


@dataclass(kw_only=True, eq=False, repr=False)
class RankingBlend(Blend, RankingModel):
    """`weight` times `LinearVAE`, and the rest `SLIM`. Both are fitted to clicks of 0 or 1."""

    weight: float = 0.6

    def _classes(self) -> tuple[Any, Any]:
        return LinearVAE, SLIM

    def _score(self, history: csr_array) -> Floats:
        return self._mix(lambda member: member._score(history))
