"""For a model that is made of other models."""

from typing import Any

from sklearn.base import clone

from autorec_lite.data.ratings import Ratings
from autorec_lite.models.memory import require_memory
from autorec_lite.models.settings import check_settings
from autorec_lite.models.tuning import tune_and_fit, wants_validation
from autorec_lite.training import Validation

HANDED_ON = ("seed", "progress", "device", "checkpoint")


def adopted(owner: Any, model: Any, train: Ratings) -> Any:
    """Return a copy with the owner's seed and the like, or refuse it before anything is trained."""
    member, ours = clone(model), owner.get_params()
    for name in ours.keys() & member.get_params() & set(HANDED_ON):
        if ours[name] != getattr(type(owner), name):
            member.set_params(**{name: ours[name]})
    check_settings(member)
    require_memory(member._floats_needed(train), type(member).__name__)
    return member


def fit_member(member: Any, train: Ratings, validation: Validation | None) -> None:
    """The owner's validation data, if it has any, serves for the member's choices too."""
    if validation is None:
        member.fit(train)
    else:
        tune_and_fit(
            member, train, validation.data if wants_validation(member, train) else None, None
        )


def settled(member: Any) -> Any:
    """Return an unfitted copy that has nothing left to choose."""
    return clone(member).set_params(**member.chosen_)
