"""Files that the released version saved, from synthetic ratings, with the scores that they gave.

Never save them again: they stand for users' old files.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import autorec_lite as al
from autorec_lite.training import hardware

FOLDER = Path(__file__).parent / "version_1"
SCORES = pd.read_csv(FOLDER / "presets" / "scores.csv")
NAMES = SCORES["model"].unique()


def assert_scores_as_then(model, name, tolerance):
    then = SCORES.query("model == @name")
    now = model.recommend_many(then["user"].unique(), n=99)
    both = then.merge(now, on=["user", "item"], how="outer")
    np.testing.assert_allclose(both["score_y"], both["score_x"], atol=tolerance)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_gives_the_scores_that_it_gave_and_can_be_saved_again(name, tmp_path):
    model = al.load_model(FOLDER / "presets" / f"{name}.safetensors")
    assert_scores_as_then(model, name, 1e-4)
    model.save(tmp_path / "again")
    assert_scores_as_then(al.load_model(tmp_path / "again"), name, 1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_seed_and_settings_still_give_those_scores(name, monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)
    model = clone(al.load_model(FOLDER / "presets" / f"{name}.safetensors"))
    data = al.synthetic_ratings(40, 24, 480, seed=5)
    data = data.to_clicks(min_per_user=2) if isinstance(model, al.RankingModel) else data
    if isinstance(model, al.RatingModel):  # CHANGELOG.md's upgrade step
        model.set_params(toward_biases=0)
    # Another processor rounds differently, and a Gibbs sampler magnifies that.
    tolerance = 0.15 if name in ("best-rating", "bayesian-mf") else 5e-3
    assert_scores_as_then(model.fit(data), name, tolerance)


@pytest.mark.parametrize("name", ["autorec", "vae", "slim"])
def test_a_file_gives_the_titles_that_it_gave(name):
    then = pd.read_csv(FOLDER / "lists.csv").query("model == @name")
    now = al.load_model(FOLDER / f"{name}.safetensors").recommend(user=then["user"].iloc[0], n=3)
    assert now["title"].tolist() == then["title"].tolist()
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-4)
