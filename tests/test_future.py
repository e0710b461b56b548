"""Splitting by time, and the models that use it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al


def log(text):
    """Each word is a user, an item and a time, of one character each."""
    rows = [(user, item, int(time)) for user, item, time in text.split()]
    frame = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    return al.Ratings.from_frame(frame, rating=False)


def pairs(ratings):
    return {user + item for user, item, _ in ratings.to_frame().to_numpy()}


def test_by_hand_with_ties_at_the_cut(notices):
    split = al.split_by_time(log("aX1 bX2 aY3 bY5 aZ5 cX5"), test=0.2, validation=0)
    assert (split.cut, pairs(split.train)) == (5, {"aX", "bX", "aY"})
    assert (pairs(split.test.history), pairs(split.test.targets)) == (
        pairs(split.train),
        {"bY", "aZ"},
    )
    assert (split.new_users.tolist(), split.new_items.tolist()) == (["c"], ["Z"])
    assert "1 of their users (left out) and 1 of their items are new" in notices()[0]
    scores = al.evaluate(al.Popularity().fit(split.train), split.test, ["hit_rate@1"])
    assert (scores["hit_rate@1"], scores["users"], scores["users_left_out"]) == (1, 1, 1)


def test_a_tie_that_reaches_the_start_still_leaves_a_past():
    assert al.split_by_time(log("aX1 bX1 aY1 bY2"), test=0.5, validation=0).cut == 2


def test_equal_times_cannot_be_split_and_do_not_stop_a_fit(ratings, notices):
    clicks = al.Ratings.from_frame(ratings.to_frame().assign(timestamp=7)).to_clicks()
    with pytest.raises(ValueError, match="times are the same"):
        al.split_by_time(clicks)
    assert (
        al.Trending()
        .fit(clicks)
        .recommend([])
        .equals(
            al.Popularity()
            .fit(clicks)
            .recommend([])
            .astype({"score": "f4"})
            .astype({"score": float})
        )
    )
    assert len(al.RankingBlend(progress=False).fit(clicks).recommend(user=1)) == 10
    assert "too few to tune RankingBlend by time" in " ".join(notices())


@given(st.floats(0.05, 0.5), st.floats(0.05, 0.5))
def test_the_parts_follow_each_other_and_hold_everything(ratings, test, validation):
    split = al.split_by_time(ratings, test, validation)
    assert split.train.times.max() < split.validation.times.min()
    assert split.validation.times.max() < split.cut == split.test.times.min()
    assert len(split.train.merge(split.validation).merge(split.test)) == len(ratings)
    assert len(split.test) == pytest.approx(test * len(ratings), abs=2)


@pytest.mark.parametrize("name", ["best-ranking", "trending", "ease", "biased-mf"])
def test_changing_anything_after_the_cut_changes_no_list(name, ratings):
    frame, cut = ratings.to_frame(times=True), int(np.quantile(ratings.times, 0.8))
    past, future = frame[frame["timestamp"] < cut], frame[frame["timestamp"] >= cut]
    other = future.assign(rating=6 - future["rating"], timestamp=2 * future["timestamp"]).iloc[::2]
    strangers = future.assign(user=future["user"] + 999, item=future["item"] + 999)
    repeats = past.iloc[::3].assign(timestamp=cut)

    def lists(*parts):
        model, data = al.make_model(name, progress=False), al.Ratings.from_frame(pd.concat(parts))
        ranks = isinstance(model, al.RankingModel)
        split = al.split_by_time(data.to_clicks(4, min_per_user=1) if ranks else data, cut=cut)
        return model.fit(split.train, split.validation).recommend_many()

    pd.testing.assert_frame_equal(lists(past, future), lists(past, other, strangers, repeats))


def test_a_ranker_learns_from_the_validation_period_once_it_has_chosen(ratings):
    clicks = ratings.to_clicks(min_per_user=1)
    split, whole = al.split_by_time(clicks), al.split_by_time(clicks, validation=0)
    model = al.Trending().fit(split.train, split.validation)
    assert model.recommend_many().equals(
        al.Trending(**model.chosen_).fit(whole.train).recommend_many()
    )


def test_a_cut_is_a_moment_of_the_same_kind(ratings):
    frame = ratings.to_frame(times=True)
    dated = al.Ratings.from_frame(
        frame.assign(timestamp=pd.to_datetime(frame["timestamp"], unit="s"))
    )
    assert al.split_by_time(dated, cut="2002-06-01").test.times.min() > np.datetime64("2002-06-01")
    for data, cut, cause in [
        (ratings, "2002-06-01", "are numbers"),
        (dated, "2030-01-01", "must be after"),
    ]:
        with pytest.raises(ValueError, match=cause):
            al.split_by_time(data, cut=cut)


def test_trending_by_hand():
    table = al.Trending(half_life=1 / 3).fit(log("aX1 bX2 aY9")).recommend([])
    assert table["item"].tolist() == ["Y", "X"]
    assert table["score"][0] / table["score"][1] == pytest.approx(1 / (1 / 2 + 1 / 4))


def test_best_ranking_uses_recency_where_it_helps():
    split = al.split_by_time(al.synthetic_ratings(800, 240, 30_000).to_clicks(), validation=0)
    names = ("best-ranking", "trending", "ease")
    models = {name: al.make_model(name, progress=False).fit(split.train) for name in names}
    assert (al.compare(models, split.test)["95% high"].iloc[1:] < 0).all()
