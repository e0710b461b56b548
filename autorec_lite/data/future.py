"""The protocol of deployment: learn from the past, and predict what came after one moment."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings, require_ratings
from autorec_lite.data.splits import HeldOutUsers, count_of
from autorec_lite.data.times import read_times


@dataclass(frozen=True)
class TimeSplit:
    """`train`, then `validation`, and from the moment `cut` on, `test`.

    For ratings the parts are `Ratings`. For clicks the last two are `HeldOutUsers`, whose
    history is all that came before. `new_users` and `new_items` first appear in the test period.
    """

    train: Ratings
    validation: Any
    test: Any
    cut: Any
    new_users: pd.Index
    new_items: pd.Index


def split_by_time(
    data: Ratings, test: float = 0.1, validation: float = 0.1, cut: Any = None
) -> TimeSplit:
    """Hold out the latest share of all events for `test`, and of the rest for `validation`.

    Events at the same moment stay together, so the shares are not exact. With clicks, a user who
    is new has no history to rank from and is left out, and a target on a new item is a miss.

    Args:
        cut: the first moment of the test period, in place of the share `test`.
    """
    require_ratings("data", data)
    times = data.require_times("split_by_time")
    if not test and cut is None:
        raise ValueError("test must be a share above 0.")
    cut = latest_cut(data, test) if cut is None else _moment(cut, times)
    if not times.min() < cut <= times.max():
        raise ValueError(f"The cut must be after {times.min()} and by {times.max()}, not {cut}.")
    are_clicks = data.are_clicks
    train, held_out = cut_in_two(data, cut, are_clicks)
    later = data.select(times >= cut)
    new_users = data.user_ids[later.user_counts > 0].difference(train.user_ids)
    new_items = data.item_ids[later.item_counts > 0].difference(train.item_ids)
    notice(
        f"{len(later):,} of {len(data):,} events are from {cut} on. {len(new_users):,} of their "
        f"users{' (left out)' * are_clicks} and {len(new_items):,} of their items are new."
    )
    earlier_cut = latest_cut(train, validation) if validation else cut
    return TimeSplit(
        *cut_in_two(train, earlier_cut, are_clicks), held_out, cut, new_users, new_items
    )


def latest_cut(data: Ratings, share: float) -> Any:
    """Return the moment from which about this share of the events come, with some before it."""
    times = data.require_times("A split by time")
    if not len(options := times[times > times.min()]):
        raise ValueError(f"All {len(times):,} times are the same, so they cannot be split by time.")
    at = max(len(options) - max(count_of(len(times), share, "A held-out share"), 1), 0)
    return np.partition(options, at)[at]


def cut_in_two(data: Ratings, cut: Any, are_clicks: bool) -> tuple[Ratings, Any]:
    """Return the past, which has not even the ids of the future, and what to predict from it."""
    past, future = _before(data, cut), data.select(data.times >= cut)
    if not are_clicks:
        return past, future
    returning = future.select_users((future.user_counts > 0) & data.user_ids.isin(past.user_ids))
    history = past.select_users(past.user_ids.isin(returning.user_ids))
    low = data.disliked and data.disliked.select(data.disliked.times >= cut)
    return past, HeldOutUsers(
        history, replace(returning, disliked=None), replace(future, disliked=low)
    )


def _before(data: Ratings, cut: Any) -> Ratings:
    past = data.select(data.require_times("A split by time") < cut)
    past = past.select_users(past.user_counts > 0).select_items(past.item_counts > 0)
    return replace(past, disliked=_before(data.disliked, cut) if data.disliked else None)


def _moment(given: Any, times: np.ndarray) -> Any:
    (moment,) = read_times(pd.Series([given]), lambda _: f"cut={given!r}")
    if (moment.dtype.kind == "M") != (times.dtype.kind == "M"):
        kind = "dates" if times.dtype.kind == "M" else "numbers"
        raise ValueError(f"The times are {kind}, such as {times[0]}, and the cut must be one too.")
    return moment
