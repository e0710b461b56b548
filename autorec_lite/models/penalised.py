"""The base of models that choose their own penalty unless they are given one."""

from abc import abstractmethod
from dataclasses import dataclass

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.base import Model
from autorec_lite.models.checks import require_amount


@dataclass(kw_only=True, eq=False, repr=False)
class PenalisedModel(Model):
    """With `penalty=None`, the search starts from `_first_penalty`."""

    penalty: float | None = None

    @abstractmethod
    def _first_penalty(self, train: Ratings) -> float: ...

    def _penalty(self) -> float:
        return self._first_penalty(self.train_) if self.penalty is None else self.penalty

    def _ladder(self, train: Ratings) -> tuple[str, float] | None:
        return ("penalty", self._first_penalty(train)) if self.penalty is None else None

    def _check_settings(self) -> None:
        super()._check_settings()
        require_amount(penalty=self.penalty)
