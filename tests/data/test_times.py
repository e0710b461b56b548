"""Times stay beside their ratings, whatever is done to them."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al

MOMENTS = pd.to_datetime(["2024-01-31 08:00", "2024-02-01 21:30", "2024-03-02 00:00"])


def events(*rows):
    return al.Ratings.from_frame(
        pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])
    )


def rows_of(ratings):
    return list(ratings.to_frame(times=True).itertuples(index=False, name=None))


def file_with(times):
    return "user;item;rating;date\n" + "".join(f"{n};1;5;{t}\n" for n, t in enumerate(times))


@given(st.integers(0, 1000))
def test_every_selection_keeps_each_rating_with_its_time(ratings, seed):
    random = np.random.default_rng(seed)
    part = ratings.select(random.random(len(ratings)) < 0.7)
    part = part.select_users(random.random(part.n_users) < 0.7)
    part = part.select_items(random.random(part.n_items) < 0.7).to_clicks()
    kept = pd.concat([part.to_frame(times=True), part.disliked.to_frame(times=True)])
    both = kept.merge(ratings.to_frame(times=True), on=["user", "item", "timestamp"])
    assert len(both) == len(kept)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d %b %Y %H:%M",
        "%Y-%m-%dT%H:%MZ",
    ],
)
def test_dates_in_any_spelling_are_the_same_moments(read, notices, spelling):
    ratings = read(file_with(MOMENTS.strftime(spelling)))
    assert ratings.to_frame(times=True)["timestamp"].tolist() == MOMENTS.tolist()
    assert not notices()


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("times", [[10**18 + 1, 10**18, 7], [0.5, 0.25, 9.0], MOMENTS])
def test_numbers_and_dates_come_back_from_a_file_and_a_saved_model(tmp_path, kind, times):
    frame = pd.DataFrame({"user": [1, 2, 3], "item": 1, "rating": 5.0, "timestamp": times})
    path = tmp_path / f"events.{kind}"
    if kind == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        getattr(frame, f"to_{kind}")(path, index=False)
    al.MeanBaseline().fit(al.read_ratings(path)).save(tmp_path / "model")
    back = al.load_model(tmp_path / "model").train_.to_frame(times=True)
    assert back["timestamp"].tolist() == list(times)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["2024-01-01", "soon", "2024-01-03"], "Line 3 has no date"),
        (["1700000000", "", "1700000001"], "Line 3 has no date"),
        (["01/02/2024", "02/03/2024"], "day_first"),
        (["13/02/2024", "02/13/2024"], "one way"),
        (["12:30", "13:45"], "Line 2 has no date"),
    ],
)
def test_unreadable_times_block_only_what_needs_them(read, notices, times, cause):
    ratings = read(file_with(times))
    assert len(ratings) == len(times)
    assert cause in notices()[0]
    for needs_them in (al.split_by_time, al.Trending().fit, lambda r: r.to_frame(times=True)):
        with pytest.raises(ValueError, match=cause):
            needs_them(ratings.to_clicks(min_per_user=1))


def test_ratings_that_are_read_as_clicks_do_not_pass_for_times(read):
    assert read("1,1,5\n2,1,3\n", rating=False).times is None
    assert read("1,1,5,978300760\n2,1,3,978300761\n", rating=False).times[1] == 978300761


def test_a_repeated_pair_has_the_time_since_which_its_rating_stands():
    log = events((1, 1, 5, 30), (1, 1, 4, 10), (1, 1, 5, 20), (1, 2, 3, 9), (1, 2, 3, 2))
    assert rows_of(log) == [(1, 1, 5, 20), (1, 2, 3, 2)]


def test_update_adds_new_events_and_overturns_old_ones():
    old = events((1, 1, 5, 10), (1, 2, 1, 11), (2, 1, 5, 12))
    new = events((1, 1, 1, 20), (1, 2, 5, 21), (2, 1, 1, 3), (3, 3, 5, 22))
    assert rows_of(old.update(new)) == [(1, 1, 1, 20), (1, 2, 5, 21), (2, 1, 5, 12), (3, 3, 5, 22)]
    clicks = old.to_clicks(4, 1).update(new.to_clicks(4, 1))
    assert rows_of(clicks) == rows_of(old.update(new).to_clicks(4, 1))
    with pytest.raises(ValueError, match="share 3"):
        old.merge(new)


def test_update_with_other_kinds_of_ids_and_times(from_rows, notices):
    old = events((1, 1, 5, 10), (2, 1, 5, 12))
    both = old.update(from_rows([("1", 1, 2), ("ann", 1, 3)]))
    assert both.to_frame()["rating"].tolist() == [2, 5, 3]
    assert "2 ratings lose their times" in notices()[-1]
    with pytest.raises(ValueError, match="Some times are dates"):
        old.update(events((1, 1, 2, MOMENTS[0])))


def test_a_random_split_drops_the_times(ratings):
    for split in (
        al.split_ratings(ratings),
        al.split_users(ratings.to_clicks()),
        al.folds(ratings)[0],
    ):
        with pytest.raises(ValueError, match="random split"):
            split.train.to_frame(times=True)


@pytest.mark.parametrize("spelling", ["%a %d/%m/%Y %H:%M", "%H:%M %d/%m/%Y", "%d %m %Y %H:%M"])
def test_the_order_of_day_and_month_is_found_anywhere_in_a_cell(read, spelling):
    assert list(read(file_with(MOMENTS.strftime(spelling))).times) == list(MOMENTS)
    assert (
        "day_first=False"
        in read(file_with(MOMENTS.strftime(spelling)), day_first=False).why_no_times
    )


def test_doubtful_times_get_a_notice(read, notices):
    assert read(file_with([10**20, 7])).times.tolist() == [1e20, 7]
    assert read("user,item,rating,candidate_id\n1,1,5,12345678\n").times is None
    read(file_with(["24-01-05"]))
    read("user,item,rating,watch_time\n1,1,5,12345678\n")
    first, second = notices()
    assert "year last" in first
    assert "'watch_time'" in second


def test_update_refuses_what_does_not_belong_together(ratings):
    frame = ratings.to_frame(times=True)
    in_milliseconds = al.Ratings.from_frame(frame.assign(timestamp=1000 * frame["timestamp"]))
    for old, new in permutations([ratings, ratings.to_clicks(), in_milliseconds], 2):
        with pytest.raises(ValueError, match=r"holds clicks|one unit"):
            old.update(new)
