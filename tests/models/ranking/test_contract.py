"""What every ranking model promises."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from sklearn.base import clone

import autorec_lite as al
import own_models
from autorec_lite.models import top_n
from own_models import make

NAMES = [name for name in own_models.NAMES if isinstance(make(name), al.RankingModel)]


@pytest.fixture(scope="module", params=NAMES)
def model(request, user_split):
    train = replace(user_split.train, times=np.random.default_rng(0).random(len(user_split.train)))
    train = train if request.param == "trending" else user_split.train
    return make(request.param, progress=False).fit(train, user_split.validation)


def test_a_newcomer_gets_ten_titles(model):
    history = model.train_.item_ids[:3].tolist()
    table = model.recommend(history=history)
    assert len(table["title"].dropna()) == 10
    assert not table["item"].isin(history).any()
    retyped = [str(item) for item in [*reversed(history), history[0]]]
    pd.testing.assert_frame_equal(model.recommend(history=retyped), table)
    with pytest.raises(ValueError, match="no item -5"):
        model.recommend(history=[*history, -5])


def test_an_empty_history_gets_the_most_popular_items(model):
    if isinstance(model, al.Trending):
        model = clone(model).set_params(half_life=1e9).fit(model.train_)
    popular = model.train_.to_frame()["item"].value_counts()
    assert popular[model.recommend(history=[])["item"]].tolist() == popular.head(10).tolist()


@pytest.mark.parametrize("name", ["ease", "slim", "item-knn", "wmf"])
def test_so_does_a_history_that_nobody_shares(name, from_rows):
    pairs = "a zebra,a yak,b zebra,b yak,c zebra,c moth,d zebra,d ant,e bee"
    model = make(name).fit(from_rows([pair.split() for pair in pairs.split(",")]))
    for request in ({"user": "e"}, {"history": ["bee"]}):
        assert model.recommend(**request)["item"].tolist() == ["zebra", "yak", "ant", "moth"]


def test_ratings_are_refused_as_a_history_and_a_column_of_ids_is_not(model):
    frame = model.train_.to_frame().iloc[3:6]
    for stars in (frame.set_index("item")["rating"], dict.fromkeys(frame["item"], 1)):
        for history in (stars, pd.Series(stars).rename(None)):
            with pytest.raises(ValueError, match="takes no ratings"):
                model.recommend(history=history)
    pd.testing.assert_frame_equal(model.recommend(frame["item"]), model.recommend([*frame["item"]]))


def test_held_out_users_shape_neither_the_model_nor_each_other(model, user_split):
    before, history = model.recommend_many(), user_split.test.history
    together = model._scores(model._in_catalogue(history))[0]
    al.evaluate(model, user_split.test)
    alone = model.recommend(history=history.item_ids[history.matrix[[0]].indices])
    expected = together[history.item_ids.get_indexer(alone["item"])]
    np.testing.assert_allclose(alone["score"], expected, atol=1e-4)
    pd.testing.assert_frame_equal(model.recommend_many(), before)
    assert model.train_.user_ids.equals(user_split.train.user_ids)


def test_lists_that_run_out(model, from_rows):
    small = clone(model).set_params(**{"epochs": 2} if "epochs" in model.get_params() else {})
    clicks = from_rows([(user, item) for user in range(4) for item in "abcde"[user : user + 2]])
    small.fit(
        replace(clicks, times=np.arange(8), sheet=pd.DataFrame({"size": [1.0, 2.0]}, ["a", "b"]))
    )
    assert small.recommend(history=list("abde"), n=10)["item"].tolist() == ["c"]
    assert small.recommend(history=list("abcde")).empty
    test = al.HeldOutUsers(from_rows([(9, item) for item in "abde"]), from_rows([(9, "c")]))
    assert al.evaluate(small, test)["ndcg@100"] == 1


def test_star_ratings_are_refused(model, ratings):
    with pytest.raises(ValueError, match="to_clicks"):
        clone(model).fit(ratings)


def test_every_learner_beats_popularity(model, user_split):
    popularity = al.Popularity().fit(user_split.train)
    table = al.compare({"popularity": popularity, "model": model}, user_split.test)
    assert (table.loc["model", "95% low"] > 0) != isinstance(model, al.Popularity | al.Trending)


@given(arrays(float, (5, 6), elements=st.integers(0, 3)), arrays(bool, (5, 6)), st.integers(1, 8))
def test_top_n_is_a_stable_sort_in_batches_of_any_size(scores, seen, n):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(top_n, "SCORES_PER_BATCH", 12)
        items, _ = top_n.top_unseen(scores.__getitem__, csr_array(seen), n)
    for row, listed in enumerate(items):
        expected = sorted(np.flatnonzero(~seen[row]), key=lambda item: -scores[row, item])[:n]
        assert listed[listed >= 0].tolist() == expected
