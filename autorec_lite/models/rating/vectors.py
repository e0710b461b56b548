"""The base of models that take one item's ratings, or one user's, as a single vector."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from scipy.sparse import csr_array

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.checks import require_choice
from autorec_lite.models.neural import NeuralModel
from autorec_lite.models.rating.base import RatingModel

Side = TypeVar("Side")


@dataclass(kw_only=True, eq=False, repr=False)
class VectorModel(NeuralModel, RatingModel):
    """`by` says whose ratings make one input vector."""

    by: Literal["item", "user"] = "item"

    def _vectors(self, ratings: Ratings) -> csr_array:
        """One row per input vector."""
        return ratings.matrix.T.tocsr() if self.by == "item" else ratings.matrix

    def _oriented(self, for_users: Side, for_items: Side) -> tuple[Side, Side]:
        """The same two things, the one for the rows of `_vectors` first."""
        return (for_items, for_users) if self.by == "item" else (for_users, for_items)

    def _vector_length(self) -> int:
        return self._oriented(self.train_.n_users, self.train_.n_items)[1]

    def _check_settings(self) -> None:
        super()._check_settings()
        require_choice(["item", "user"], by=self.by)
