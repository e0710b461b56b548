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
        (
            {"item": 1, "rating": [1, 2], "timestamp": ["2/1/2020", "10/1/2020"]},
            "timestamps must be",
        ),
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


def test_play_counts_do_not_quietly_leave_a_handful_of_clicks(ratings):
    plays = np.random.default_rng(0).lognormal(3, 1.5, len(ratings)).round()
    with pytest.raises(ValueError, match="give min_rating"):
        ratings.with_values(plays).to_clicks()
    assert len(ratings.with_values(plays).to_clicks(0, 1)) == len(ratings)


def test_to_clicks_tells_its_threshold_and_who_is_left_out(from_rows, notices):
    ratings = from_rows([*((1, item, 5) for item in range(5)), (2, 1, 4), (3, 1, 1)])
    clicks = ratings.to_clicks()
    assert notices() == [
        "A click is a rating of 4 or more: 6 of 7. 2 of 3 users have fewer than 5, and are "
        "left out."
    ]
    clicks.to_clicks()
    assert not notices()


def test_from_frame_takes_the_names_of_the_columns(notices):
    frame = pd.DataFrame({"who": 1, "what": 2, "stars": [5, 1], "when": [9, 3], "rating": 3.2})
    names = {"user": "who", "item": "what"}
    assert al.Ratings.from_frame(frame, **names, rating="stars", timestamp="when").values == [5]
    assert al.Ratings.from_frame(frame, **names, rating="stars").values == [1]
    assert al.Ratings.from_frame(frame, **names, rating=False).values == [1]
    assert [text.split("pair ")[-1] for text in notices()] == [
        "keeps its latest rating, by time and then by row.",
        "keeps its last row, for lack of times.",
        "counts once.",
    ]
    with pytest.raises(ValueError, match="Name it with user="):
        al.Ratings.from_frame(frame)


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_ids_that_a_float_has_rounded_are_refused(kind):
    frame = pd.DataFrame({"user": np.array([1, 2**24 - 1], kind), "item": 1, "rating": 3})
    assert al.Ratings.from_frame(frame).user_ids.tolist() == [1, 2**24 - 1]
    with pytest.raises(ValueError, match=f"stored as {kind}"):
        al.Ratings.from_frame(frame.assign(user=frame["user"] * 2**30))


def test_selection_takes_positions_or_a_mask_and_nothing_in_between(ratings):
    assert ratings.select(np.arange(1000)).to_frame().equals(ratings.to_frame().head(1000))
    assert ratings.select_users([0, 2]).user_ids.equals(ratings.user_ids[[0, 2]])
    assert ratings.select_items([3, 0]).catalogue.equals(ratings.catalogue.iloc[[0, 3]])
    for keep in ([True, False], np.ones(len(ratings), int), [len(ratings)], [0.5]):
        with pytest.raises(ValueError, match="distinct positions"):
            ratings.select(keep)


def test_what_was_disliked_survives_a_merge(from_rows):
    old = from_rows([(1, "a", 5), (1, "b", 1), (2, "b", 5), (2, "c", 5)]).to_clicks(4, 1)
    new = from_rows([(2, "d", 5), (2, "a", 1)]).to_clicks(4, 1)
    lists = al.Popularity().fit(old.merge(new)).recommend_many()
    assert lists[["user", "item"]].to_numpy().tolist() == [[1, "c"], [1, "d"]]


def test_a_whole_title_comes_before_a_word_and_a_word_before_a_part(from_rows):
    titles = ["Godfather, The (1972)", "Talk to Her (Hable con Ella) (2002)", "Her (2013)"]
    ratings = from_rows([(user, title) for n, title in enumerate(titles) for user in range(3 - n)])
    assert ratings.find_items("Her")["item"].tolist() == titles[::-1]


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
