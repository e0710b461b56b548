"""For models that take one item's ratings, or one user's, as a single vector."""

from typing import Annotated, Literal, TypeVar

from scipy.sparse import csr_array

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.settings import COUNT

Side = TypeVar("Side")
By = Annotated[Literal["item", "user"], 'whose ratings make one input: "item" or "user".']
VectorsPerStep = Annotated[int | None, COUNT, "about how many inputs make one step. None: all."]


def vectors_of(by: str, ratings: Ratings) -> csr_array:
    """One row per input vector."""
    return ratings.matrix.T.tocsr() if by == "item" else ratings.matrix


def oriented(by: str, for_users: Side, for_items: Side) -> tuple[Side, Side]:
    """The same two things, the one for the rows of `vectors_of` first."""
    return (for_items, for_users) if by == "item" else (for_users, for_items)
