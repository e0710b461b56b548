import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al
from autorec_lite.data.scale import scale_of


def ends(values):
    scale = scale_of(np.asarray(values, dtype=float))
    return scale.lowest, scale.highest


@given(
    st.lists(st.sampled_from([0, 6, 7, 10, 44, 55, -99, 99, 1e9]), max_size=5),
    st.sampled_from([99, -99, 9, -1, 999]),
    st.sampled_from([0, 0.05, 0.3]),
)
def test_typing_errors_and_a_code_never_set_the_scale(ratings, typos, code, share):
    codes = [code] * int(share * len(ratings))
    assert ends([*np.tile(ratings.values, 2), *codes, *(typos if abs(code) > 9 else [])]) == (1, 5)


@pytest.mark.parametrize(
    "counts",
    [
        {0: 9900, 1: 100},
        {1: 900, 2: 60, 3: 30, 10: 30},
        {1: 5, 2: 3, 3: 20, 4: 100, 5: 3000},
        {1: 3, 3: 9, 4: 20, 5: 9},
        {4.4: 1, 4.5: 2, 4.6: 1, 1: 1},
        dict.fromkeys(np.random.default_rng(0).normal(size=5000), 1),
    ],
    ids=["rare yes", "event weights", "skewed", "a level unused", "a handful", "continuous"],
)
def test_an_unusual_scale_is_left_whole(counts):
    assert ends(np.repeat(list(counts), list(counts.values()))) == (min(counts), max(counts))


@pytest.mark.parametrize(("stray", "n"), [(6, 1), (-99, 1), (99, 1), (99, 250)])
def test_strays_change_neither_the_clicks_nor_the_predictions(ratings, notices, stray, n):
    is_stray = np.isin(np.arange(len(ratings)), np.random.default_rng(0).choice(5000, n, False))
    clean, dirty = (
        ratings.select(~is_stray),
        ratings.with_values(np.where(is_stray, stray, ratings.values)),
    )
    assert len(dirty.to_clicks(min_per_user=1)) == np.sum(clean.values >= 4) + (stray == 6)
    assert f"{n} rating(s), such as {stray}, lie outside the scale of 1 to 5" in notices()[0]
    pairs = [ratings.to_frame()[side] for side in ("user", "item")]
    ours, expected = (al.BiasBaseline(penalty=4).fit(r).predict(*pairs) for r in (dirty, clean))
    assert len(notices()) == 1
    assert np.abs(ours - expected).max() <= (0.3 if stray == 6 else 0)


@pytest.mark.parametrize(
    ("scale", "codes"),
    [([0, 1], [99]), ([1, 2, 3, 4], [9]), ([1, 2, 3, 4, 5], [-1, 9]), ([1, 2, 3, 4, 5], [9, 10])],
)
def test_codes_beside_other_scales(scale, codes):
    assert ends(scale * 200 + codes * 25) == (scale[0], scale[-1])


def test_a_lowest_value_that_most_rows_hold_gets_a_notice(ratings, notices):
    ratings.with_values(np.where(np.arange(5000) % 5 < 3, 0, ratings.values)).to_clicks()
    assert "3,000 of 5,000 ratings are 0, the lowest" in notices()[0]


@pytest.mark.parametrize(("name", "lowest"), [("100k", 1), ("1m", 1), ("latest-small", 0.5)])
def test_movielens_has_no_strays(real, name, lowest):
    assert ends(real(name).values) == (lowest, 5)
