"""What every model promises, whether it predicts ratings or ranks items."""

import os
import random
import subprocess
import sys
from copy import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import cosine_similarity

import autorec_lite as al
from own_models import CLASSES, NAMES, make


def brief(name, **settings):
    model = make(name, progress=False, **settings)
    return model.set_params(epochs=2) if "epochs" in model.get_params() else model


def data_for(model, ratings):
    return ratings.to_clicks() if isinstance(model, al.RankingModel) else ratings


@pytest.fixture(scope="module")
def named(ratings):
    frame = ratings.to_frame(times=True).assign(user=lambda f: f["user"].map("{:04}".format))
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], unit="s")
    return al.Ratings.from_frame(frame, ratings.catalogue.iloc[1:].assign(made=pd.Timestamp(0)))


@pytest.fixture(scope="module", params=NAMES)
def model(request, named):
    model = brief(request.param)
    assert model.fit(data_for(model, named)) is model
    return model


def test_fit_starts_afresh_and_leaves_settings_and_global_randomness_alone(model, named):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    before, copy = states(), clone(model)
    with pytest.raises(NotFittedError):
        copy.recommend(user="0001")
    copy.fit(data_for(model, al.synthetic_ratings(30, 30, 400))).fit(data_for(model, named))
    pd.testing.assert_frame_equal(copy.recommend_many(), model.recommend_many())
    assert (repr(copy.get_params()), states()) == (repr(model.get_params()), before)


def test_epochs_means_exactly_that_many(model):
    if "epochs" in model.get_params():
        assert model.history_["epoch"].tolist() == [1, 2]
        assert model.trials_.empty
    else:
        assert model.history_.empty


def test_a_known_user_gets_titled_items_that_they_have_not_rated(model, named):
    lists = model.recommend_many(n=10)
    assert lists.columns.tolist() == ["user", "item", "score", "title"]
    assert lists.merge(named.to_frame(), on=["user", "item"]).empty
    assert (lists.groupby("user")["score"].diff().dropna() <= 0).all()
    user = model.train_.user_ids[3]
    alone, together = model.recommend(user=user), lists[lists["user"] == user]
    assert len(alone) == 10
    np.testing.assert_allclose(alone["score"], together["score"], atol=1e-4)
    with pytest.raises(ValueError, match="no user 'nobody'"):
        model.recommend(user="nobody")


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    loaded = al.load_model(tmp_path / "model.safetensors", classes=CLASSES)
    assert (type(loaded), repr(loaded.get_params())) == (type(model), repr(model.get_params()))
    pd.testing.assert_frame_equal(loaded.recommend_many(), model.recommend_many())
    pd.testing.assert_frame_equal(loaded.history_, model.history_, check_column_type=False)


def test_a_built_in_model_declares_all_that_it_saves(model):
    if type(model) not in CLASSES:
        assert set(model._learned_state()) <= set(model._saves.values())


def test_a_failed_fit_loses_nothing(model, named):
    before = model.recommend_many()
    with pytest.raises(TypeError, match="must be Ratings"):
        model.fit(named.to_frame())
    pd.testing.assert_frame_equal(model.recommend_many(), before)


@pytest.mark.parametrize(
    "name", sorted(set(al.PRESETS) - {"mean", "biases", "popularity", "trending"})
)
def test_a_model_too_large_for_memory_says_so(name, ratings, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(MemoryError, match="GB of memory"):
        brief(name).fit(data_for(brief(name), ratings))


@pytest.mark.parametrize("name", ["autorec-dropout", "biased-mf", "cvae-paper"])
def test_divergence_names_the_epoch(name, ratings):
    model = brief(name, learning_rate=1e30)
    with pytest.raises(FloatingPointError, match=r"diverged in epoch \d"):
        model.fit(data_for(model, ratings))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("autorec-dropout", {"by": "film"}),
        ("autorec-dropout", {"g": "swish"}),
        ("autorec-dropout", {"hidden": (50, 0)}),
        ("autorec-dropout", {"input_dropout": 1}),
        ("autorec-paper", {"penalty": -1}),
        ("cvae-paper", {"n_clusters": 2.5}),
        ("cvae-paper", {"learning_rate": None}),
        ("ease", {"penalty": "high"}),
        ("wmf", {"sweeps": None}),
    ],
)
def test_a_bad_setting_is_named(name, setting, ratings):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must"):
        brief(name, **setting).fit(ratings)


def test_one_seed_gives_one_result_in_two_processes():
    script = """
import autorec_lite as al
frame = al.synthetic_ratings(60, 40, 900).to_frame().astype({"user": str, "item": str})
ratings = al.Ratings.from_frame(frame)
for name, data in [("autorec-dropout", ratings), ("cvae-paper", ratings.to_clicks())]:
    print(al.make_model(name, epochs=2, device="cpu").fit(data).recommend_many().to_csv())
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second


def test_progress_bars_can_be_switched_off(ratings, capsys):
    al.AutoRec(epochs=1).fit(ratings)
    assert "AutoRec" in capsys.readouterr().err
    al.AutoRec(epochs=1, progress=False).fit(ratings)
    assert not capsys.readouterr().err


def a_history(model, n=6):
    items = model.train_.item_ids[np.argsort(-model.train_.item_counts)[:n]].tolist()
    return (
        items
        if isinstance(model, al.RankingModel)
        else dict(zip(items, [5, 1, 4, 2, 5, 3], strict=False))
    )


def test_among_and_exclude_only_take_items_out_of_the_full_list(model):
    ids, user = model.train_.item_ids, model.train_.user_ids[0]
    among, exclude = ids[::2], ids[::3]
    for ask in (
        partial(model.recommend, a_history(model)),
        partial(model.recommend, user=user),
        partial(model.recommend_many, [user]),
        partial(model.similar, ids[4]),
    ):
        full = ask(n=len(ids))
        expected = full[full["item"].isin(among) & ~full["item"].isin(exclude)].head(5)
        assert ask(n=5, among=among, exclude=set(exclude)).equals(expected.reset_index(drop=True))
        assert ask(among=[]).empty
        with pytest.raises(ValueError, match="no item -5"):
            ask(among=[-5])
        assert ask(n=len(ids), exclude=[-5], skip_unknown=True).equals(full)


def test_a_history_may_hold_titles_and_skip_unknown_items(model, notices):
    history = a_history(model)
    titles = model.train_.catalogue["title"]
    typed = [titles.dropna().str.lower().get(item, item) for item in history] + [-5]
    typed = (
        typed
        if isinstance(history, list)
        else dict(zip(typed, [*history.values(), 3], strict=True))
    )
    assert model.recommend(typed, skip_unknown=True).equals(model.recommend(history))
    assert notices() == ["Skipped 1 unknown item(s) of 7."]


def test_an_explanation_is_what_the_score_loses_without_each_item(model):
    history = a_history(model)
    item, score = model.recommend(history, n=40)[["item", "score"]].to_numpy(object)[-1]
    table = model.explain(history, item)
    assert sorted(table["item"]) == sorted(history)
    assert table["contribution"].is_monotonic_decreasing
    rest = copy(history)
    (rest.remove if isinstance(rest, list) else rest.pop)(table["item"][0])
    without = model.recommend(rest, among=[item])["score"].item()
    assert table["contribution"][0] == pytest.approx(score - without, abs=1e-3)
    if isinstance(model, al.EASE | al.SLIM | al.ItemKNN | al.Hybrid):
        assert table["contribution"].sum() == pytest.approx(score, abs=1e-5)


def test_similar_is_the_cosine_of_the_vectors_or_else_what_one_click_adds(model):
    (item,) = a_history(model, 1)
    table = model.similar(item, n=5)
    assert item not in table["item"].tolist()
    if model._vectors() is None:
        with pytest.raises(ValueError, match="no item vectors"):
            model.item_vectors()
        expected = [model.explain([item], other)["contribution"].item() for other in table["item"]]
    else:
        vectors = model.item_vectors()
        expected = cosine_similarity(vectors.loc[table["item"]], vectors.loc[[item]])[:, 0]
    np.testing.assert_allclose(table["score"], expected, atol=1e-4)
