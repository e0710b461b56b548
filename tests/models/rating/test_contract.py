"""What every rating model promises."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import autorec_lite as al
import own_models
from autorec_lite.models.tuning import climb, doublings
from own_models import make

NAMES = [name for name in own_models.NAMES if isinstance(make(name), al.RatingModel)]
BRIEF = {"hidden": 24, "epochs": 40}


@pytest.fixture(scope="module", params=NAMES)
def model(request, split):
    model = make(request.param, progress=False)
    model.set_params(**{key: BRIEF[key] for key in BRIEF.keys() & model.get_params()})
    return model.fit(split.train)


def predict(model, ratings):
    frame = ratings.to_frame()
    return model.predict(frame["user"], frame["item"])


def test_predictions_are_in_range_and_independent_of_each_other(model, split):
    frame, together = split.test.to_frame(), predict(model, split.test)
    assert ((together >= 1) & (together <= 5)).all()
    rows = [40, 3, 40]
    some = model.predict(frame["user"][rows], frame["item"][rows].astype(str))
    np.testing.assert_allclose(some, together[rows], atol=1e-5)
    assert model.predict([], []).shape == (0,)
    with pytest.raises(ValueError, match="pair up"):
        model.predict([1, 2], [3])


def test_a_table_pairs_ids_by_position(model, split):
    users, items = (split.test.to_frame()[side][::50] for side in ("user", "item"))
    table = model.predict_table(users, items.set_axis(items.index[::-1]))
    pd.testing.assert_frame_equal(table, model.predict_table([*users], [*items]))


def test_test_ratings_cannot_change_a_prediction(model, ratings, split):
    in_test = ratings.to_frame().merge(split.test.to_frame(), how="left", indicator=True)["_merge"]
    altered = al.split_ratings(ratings.with_values(np.where(in_test == "both", 9, ratings.values)))
    refitted = clone(model).fit(altered.train)
    al.evaluate(refitted, altered.test)
    assert (altered.test.values == 9).all()
    np.testing.assert_array_equal(predict(refitted, split.test), predict(model, split.test))


def test_random_ratings_cannot_be_predicted(model, ratings):
    noise = np.random.default_rng(0).integers(1, 6, len(ratings)).astype(float)
    split = al.split_ratings(ratings.with_values(noise), test=0.3)
    mean = al.evaluate(al.MeanBaseline().fit(split.train), split.test)["rmse"]
    assert al.evaluate(clone(model).fit(split.train), split.test)["rmse"] > mean - 0.005


def test_zero_and_negative_ratings_are_learned_like_any_other(model, split):
    shifted = split.train.with_values(5 * split.train.values - 15)
    expected = 5 * predict(model, split.test) - 15
    np.testing.assert_allclose(predict(clone(model).fit(shifted), split.test), expected, atol=1e-4)


def test_cold_cases(model, split):
    item = split.train.item_ids[0]
    without = split.train.select(split.train.item_indices != 0)
    paper = clone(model).set_params(cold="midpoint").fit(without)
    assert paper.predict([1, -1, -1], [item, split.train.item_ids[1], -1]).tolist() == [3, 3, 3]
    default = clone(model).set_params(cold="biases").fit(without)
    assert default.predict([-1], [-1])[0] == pytest.approx(without.values.mean())


def test_one_rating_is_enough(model, from_rows):
    assert clone(model).fit(from_rows([("a", "b", 0)])).predict(["a"], ["b"]).tolist() == [0]


def test_a_newcomer_is_told_what_to_give(model):
    for request, advice in [({"history": [1]}, "ranking model"), ({"user": -1}, "give a history")]:
        with pytest.raises(ValueError, match=advice):
            model.recommend(**request)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"mean", "blog-formula", "blog-dropout"}))
def test_every_learner_beats_the_mean(name, split):
    small = {"penalty": 20} if name in ("autorec-paper", "u-autorec") else {}
    model = make(name, progress=False, **small)
    model.set_params(**{"hidden": 50} if "hidden" in model.get_params() else {})
    table = al.compare(
        {"mean": al.MeanBaseline().fit(split.train), name: model.fit(split.train)}, split.test
    )
    assert table.loc[name, "95% high"] < 0


def test_what_validation_chose_is_refitted_on_everything(split):
    model = al.AutoRec(hidden=16, progress=False).fit(split.train, split.validation)
    scores = model.trials_.query("kept").set_index("penalty")["validation_rmse"]
    assert model.chosen_ == {"penalty": scores.idxmin()}
    assert len(scores) >= 3
    by_hand = al.AutoRec(hidden=16, progress=False, **model.chosen_)
    by_hand.fit(split.train.merge(split.validation))
    np.testing.assert_array_equal(predict(model, split.test), predict(by_hand, split.test))


@pytest.mark.parametrize("best", [1, 8, 64])
def test_the_ladder_climbs_either_way(best):
    values = doublings(8)
    (at,) = climb({"x": values}, lambda place: abs(np.log(values[place[0]] / best)))
    assert values[at] == best


@pytest.mark.parametrize("name", ["autorec-dropout", "biased-mf", "i-rbm"])
def test_a_model_that_tunes_itself_falls_back_on_biases_that_explain_everything(name, ratings):
    random = np.random.default_rng(0)
    users, items = random.normal(size=ratings.n_users), random.normal(size=ratings.n_items)
    stars = users[ratings.user_indices] + items[ratings.item_indices]
    split = al.split_ratings(ratings.with_values(stars + random.normal(0, 0.3, len(stars))))
    ours, biases = (
        al.evaluate(al.make_model(each, progress=False).fit(split.train), split.test)["rmse"]
        for each in (name, "biases")
    )
    assert ours < 1.01 * biases


def test_a_list_has_the_ratings_that_predict_gives(model):
    for each in (model, copy(model).set_params(toward_biases=0.3)):
        table = each.recommend_many(n=1000)
        predicted = each.predict(table["user"], table["item"])
        np.testing.assert_allclose(table["score"], predicted, atol=1e-4)


def test_a_newcomers_stars_are_the_same_in_a_list_and_pair_by_pair(model):
    history = dict(zip(model.train_.item_ids, [5, 1, 4], strict=False))
    table = model.recommend(history)
    np.testing.assert_allclose(
        model.predict(history=history, items=table["item"]), table["score"], atol=1e-5
    )
    assert model.predict_table(history={}, items=[-5, table["item"][0]])["cold"].tolist() == [
        True,
        False,
    ]
    with pytest.raises(ValueError, match="from 1 to 5"):
        model.recommend({model.train_.item_ids[0]: 50})


@pytest.mark.parametrize("name", ["autorec-dropout", "bayesian-mf"])
def test_a_newcomer_gets_better_stars_than_from_refitted_biases(name):
    frame = al.synthetic_ratings().to_frame().sample(frac=1, random_state=0)
    is_new, is_given = frame["user"] <= 80, frame.groupby("user").cumcount() < 15
    model = make(name, progress=False).fit(al.Ratings.from_frame(frame[~is_new]))
    biases = al.BiasBaseline().fit(al.Ratings.from_frame(frame[~is_new | is_given]))
    errors = []
    for user, test in frame[is_new & ~is_given].groupby("user"):
        history = frame[is_given & (frame["user"] == user)].set_index("item")["rating"]
        ours = model.predict(history=history, items=test["item"], skip_unknown=True)
        errors.append(
            [ours, biases.predict(test["user"], test["item"])] - test["rating"].to_numpy()
        )
    ours, theirs = np.square(np.hstack(errors)).mean(axis=1)
    assert ours < 0.9 * theirs
