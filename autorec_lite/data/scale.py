"""The scale that ratings were given on, which a typing error or a code such as 99 must not set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from autorec_lite.data.notices import notice

ENOUGH = 20  # ratings; among fewer, none stands out
COMMON = 0.02  # a value with this share of the ratings counts in full
FENCE = 4  # in interquartile ranges
CHASM = 20  # in ranges of all the other values
CLIFF = 50  # the end of the scale holds this many times more ratings than all beyond it


@dataclass(frozen=True)
class Scale:
    """A value that lies more than a `step` beyond either end is a stray, and no rating."""

    lowest: float
    highest: float
    step: float

    @property
    def top_quarter(self) -> float:
        """The least rating that counts as a click by default."""
        return self.highest - (self.highest - self.lowest) / 4

    def holds(self, values: np.ndarray) -> np.ndarray:
        slack = 1.001 * self.step
        return (self.lowest - slack <= values) & (values <= self.highest + slack)


def scale_of(values: np.ndarray) -> Scale:
    """Return the range of the values, less any at either end that stand apart from the rest."""
    counts = pd.Series(values, copy=False).value_counts(sort=False).sort_index()
    if len(values) >= ENOUGH:
        for trim in (_below_fence, _below_chasm, _below_cliff):
            for _ in ("top", "bottom"):
                counts = counts.iloc[: trim(counts.index.to_numpy(), counts.to_numpy())]
                counts = counts.set_axis(-counts.index).iloc[::-1]
        counts = _even_run(counts)
    levels = counts.index.to_numpy(float)
    step = np.median(np.diff(levels)) if len(levels) > 1 else 0
    return Scale(float(levels[0]), float(levels[-1]), float(step))


def checked_scale(values: np.ndarray, drops_strays: bool = True) -> Scale:
    """Return `scale_of(values)`, with a notice of each thing that is odd about them."""
    scale = scale_of(values)
    odd = values[(values < scale.lowest) | (values > scale.highest)]
    kept = scale.holds(odd) | (not drops_strays)
    for some, fate in ((odd[~kept], "are left out"), (odd[kept], "are kept as they are")):
        if len(some):
            notice(
                f"{len(some):,} rating(s), such as {some[0]:g}, lie outside the scale of "
                f"{scale.lowest:g} to {scale.highest:g}, and {fate}."
            )
    n_lowest = np.count_nonzero(values == scale.lowest)
    if 2 * n_lowest > len(values) >= ENOUGH and scale.highest > scale.lowest + scale.step:
        notice(
            f"{n_lowest:,} of {len(values):,} ratings are {scale.lowest:g}, the lowest. If that "
            f'means "not rated", drop them: ratings.select(ratings.values > {scale.lowest:g}).'
        )
    return scale


def _below_fence(levels: np.ndarray, counts: np.ndarray) -> int:
    """Far above the rest, and past a gap, which a long tail of play counts does not have."""
    weights = np.minimum(counts, COMMON * counts.sum())  # so that a common code counts only once
    low, high = np.quantile(levels, [0.25, 0.75], weights=weights, method="inverted_cdf")
    n = int(np.searchsorted(levels, high + FENCE * (high - low), side="right"))
    return n if n < len(levels) and levels[n] - levels[n - 1] > high - low > 0 else len(levels)


def _below_chasm(levels: np.ndarray, counts: np.ndarray) -> int:
    """One value out of sight of the rest, as 99 is from 0 and 1, which have no quartiles."""
    return len(levels) - int(len(levels) > 2 and np.ptp(levels) > CHASM * np.ptp(levels[:-1]))


def _below_cliff(levels: np.ndarray, counts: np.ndarray) -> int:
    """Hardly ever given, as a 6 among five stars."""
    is_end = counts > CLIFF * (counts.sum() - counts.cumsum())
    is_end[: min(2, len(levels) - 1)] = False  # a rare "yes" beside "no" is still a rating
    return int(is_end.argmax()) + 1


def _even_run(counts: pd.Series) -> pd.Series:
    """Four or more even steps, less one or two values past a missing step, as -1 and 9 are."""
    if 4 < len(counts) < 200:
        steps = np.diff(counts.index.to_numpy())
        step = np.median(steps)
        run = max(np.split(np.arange(len(counts)), np.flatnonzero(steps > 1.5 * step) + 1), key=len)
        is_even = np.allclose(steps[run[:-1]], step) and counts.iloc[run].min() >= ENOUGH
        if is_even and len(run) >= max(4, len(counts) - 2):
            return counts.iloc[run]
    return counts
