import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al

pairs = st.tuples(st.integers(0, 6), st.sampled_from(["007", "7", "NA", "é"]))
rows = st.lists(st.tuples(pairs, st.sampled_from([0, -2, 3.7, 5])), min_size=1)


def as_dict(ratings):
    return {(user, item): value for user, item, value in ratings.to_frame().to_numpy()}


@pytest.mark.filterwarnings("ignore:.*repeat a")
@given(rows)
def test_a_frame_round_trips_as_a_dictionary_would(from_rows, rows):
    assert as_dict(from_rows([(*pair, value) for pair, value in rows])) == dict(rows)


def test_zero_and_negative_ratings_survive_every_selection(from_rows):
    ratings = from_rows([(1, 1, 0), (1, 2, -2), (2, 1, 3.5), (3, 3, 1)])
    kept = ratings.select_users(ratings.user_ids < 3).select_items(ratings.item_ids < 3)
    assert kept.select(np.ones(3, dtype=bool)).values.tolist() == [0, -2, 3.5]


def test_huge_ids_make_no_empty_columns(from_rows):
    assert from_rows([(1, 1), (1, 7), (1, 10**9)]).matrix.shape == (1, 3)


def test_a_repeated_pair_keeps_its_latest_rating_with_a_notice():
    frame = pd.DataFrame({"user": 1, "item": 2, "rating": [4, 5]})
    with pytest.warns(UserWarning, match="1 row"):
        assert al.Ratings.from_frame(frame).values.tolist() == [5]
    with pytest.warns(UserWarning, match="1 row"):
        assert al.Ratings.from_frame(frame.assign(timestamp=[9, 3])).values.tolist() == [4]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": [1, None]}, "Row 1 has no user"),
        ({"rating": [1, np.nan]}, "Row 1 has no rating"),
        ({"rating": [1, np.inf]}, "not a finite number"),
        ({"rating": ["good", 1]}, "'good' is not a finite number"),
        ({"item": [7, "7"]}, "all whole numbers or all text"),
        ({"item": 1, "timestamp": ["2/1/2020", "10/1/2020"]}, "timestamps must be"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*repeat a")
def test_bad_frames_are_refused(columns, message):
    frame = pd.DataFrame({"user": 1, "item": [1, 2], "rating": 3} | columns)
    with pytest.raises(ValueError, match=message):
        al.Ratings.from_frame(frame)


def test_the_click_filter_goes_by_id_and_not_by_position(from_rows):
    counts = {10: 5, 20: 4, 9000: 6}
    liked = [(user, item, 4) for user, n in counts.items() for item in range(n)]
    clicks = from_rows([*liked, (20, 99, 3)]).to_clicks(min_rating=4, min_per_user=5)
    assert clicks.user_ids.tolist() == [10, 9000]
    assert clicks.item_ids.tolist() == list(range(6))
    assert clicks.values.tolist() == [1] * 11


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (25, -25), (5, -15)])
def test_the_default_click_is_the_top_quarter_of_any_scale(ratings, scale, shift):
    rescaled = ratings.with_values(scale * ratings.values + shift)
    assert rescaled.to_clicks().fingerprint() == ratings.to_clicks(4).fingerprint()


def test_an_outlier_does_not_quietly_become_the_only_click(ratings):
    with pytest.raises(ValueError, match="outliers"):
        ratings.with_values(np.append(ratings.values[1:], 55)).to_clicks()


def test_titles_are_found_by_any_part_and_misspellings_get_suggestions():
    catalogue = pd.DataFrame({"title": ["Matrix, The (1999)", "Amélie (2001)"]}, index=[5, 9])
    frame = pd.DataFrame({"user": 1, "item": [5, 9, 11], "rating": 3})
    ratings = al.Ratings.from_frame(frame, catalogue)
    assert ratings.find_items("the matrix")["item"].tolist() == [5]
    assert ratings.find_items("AMELIE")["item"].tolist() == [9]
    with pytest.raises(ValueError, match="Did you mean 'Matrix, The"):
        ratings.find_items("matrx")


def test_synthetic_ratings_are_seeded_and_have_a_long_tail():
    ratings = al.synthetic_ratings(seed=3)
    assert len(ratings) == 12_000
    assert ratings.fingerprint() == al.synthetic_ratings(seed=3).fingerprint()
    assert ratings.fingerprint() != al.synthetic_ratings(seed=4).fingerprint()
    assert np.sort(ratings.item_counts)[-ratings.n_items // 5 :].sum() > 0.45 * len(ratings)
