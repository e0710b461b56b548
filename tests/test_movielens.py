"""Accuracy on real MovieLens. Each test skips where its data set is not on disk."""

import os
from pathlib import Path

import pytest
import torch

import autorec_lite as al
from autorec_lite.studies.plan import Arm
from autorec_lite.studies.runner import run_study


@pytest.fixture(autouse=True)
def _two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.mark.parametrize(
    ("name", "shape", "title"),
    [
        ("100k", (100_000, 943, 1682), "Misérables, Les (1995)"),
        ("1m", (1_000_209, 6040, 3706), "Misérables, Les (1995)"),
        ("latest-small", (100_836, 610, 9724), "Misérables, Les (1995)"),
    ],
)
def test_sizes_and_accents(real, name, shape, title):
    ratings = real(name)
    assert (len(ratings), ratings.n_users, ratings.n_items) == shape
    assert title in ratings.find_items("miserables")["title"].tolist()
    assert ratings.catalogue[["title", "genres"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("lastfm", (92_834, 1892, 17_632)),
        ("citeulike", (204_986, 5551, 16_980)),
        ("movietweetings", (100_000, 16_554, 10_506)),
        ("gowalla", (810_128, 29_858, 40_981)),
    ],
)
def test_the_other_sets_have_their_published_sizes(real, name, shape):
    ratings = real(name)
    assert (len(ratings), ratings.n_users, ratings.n_items) == shape


def test_the_default_autorec_reaches_the_papers_accuracy(real):
    split = al.split_ratings(real("1m"), validation=0)
    assert al.evaluate(al.AutoRec(progress=False).fit(split.train), split.test)["rmse"] <= 0.834


def gain_over_biases(ratings):
    split = al.split_ratings(ratings, validation=0)
    models = {"biases": al.BiasBaseline(), "autorec": al.AutoRec(progress=False)}
    table = al.compare({name: model.fit(split.train) for name, model in models.items()}, split.test)
    return 1 - table.loc["autorec", "rmse"] / table.loc["biases", "rmse"]


@pytest.mark.parametrize("name", ["100k", "latest-small"])
def test_untuned_autorec_beats_the_biases_on_small_sets(real, name):
    assert gain_over_biases(real(name)) > 0.03


def test_untuned_autorec_falls_back_to_the_biases_on_thin_data(real):
    sample = real("1m").to_frame().sample(frac=0.04, random_state=0)
    assert gain_over_biases(al.Ratings.from_frame(sample)) > -0.0005


def test_default_ranking_models_come_close_to_the_papers_ease(real):
    split = al.split_users(real("1m").to_clicks())

    def ndcg(name, **settings):
        model = al.make_model(name, progress=False, **settings).fit(split.train)
        return al.evaluate(model, split.test)["ndcg@100"]

    ease = ndcg("ease", penalty=500)
    assert 0.40 < ease < 0.45
    for name, share in {"cvae-paper": 0.93, "slim": 0.97, "wmf": 0.98}.items():
        assert ndcg(name) >= share * ease, name


@pytest.mark.usefixtures("empty_cache")
def test_a_sample_of_ml_20m_goes_through_its_loader_and_protocol(tmp_path, monkeypatch):
    sample = Path(os.environ.get("AUTOREC_DATA", tmp_path)) / "ml-20m-sample"
    if not sample.is_dir():
        pytest.skip("AUTOREC_DATA has no ml-20m-sample folder")
    (tmp_path / "ml-20m").symlink_to(sample.resolve())
    monkeypatch.setenv("AUTOREC_DATA", str(tmp_path))
    arms = [Arm(name, name, protocol="users") for name in ("popularity", "item-knn")]
    rows = run_study(arms, "20m", al.load_movielens("20m"), jobs=1)
    assert rows["split"].tolist() == [98765, 98765]
    assert rows["ndcg@100"][1] > rows["ndcg@100"][0] > 0
