"""Studies and checkpoints run a reader's own models, and never return what older code gave."""

import importlib
import sys

import pytest

import autorec_lite as al
from autorec_lite.studies import runner
from autorec_lite.studies.plan import Arm
from autorec_lite.training import OwnCode
from own_models import ItemMeans, TwoLayer

pytestmark = pytest.mark.usefixtures("empty_cache")

SOURCE = """
import functools
import autorec_lite as al

SHIFT = {"by": 0.5}

@functools.cache
def guess(mean):
    return mean + SHIFT["by"]

class Mine(al.RatingModel):
    def _fit(self, stars, validation):
        self.guess_ = guess(self.mean_)

    def _predict(self, users, items):
        return self.guess_ + 0 * users
"""


def in_a_notebook(source):
    exec(source, cells := {"__name__": "__main__"})
    return cells["Mine"]()


@pytest.mark.parametrize("edit", [("0.5", "0.6"), ("mean +", "mean -"), ("0 * users", "1 * users")])
def test_an_edit_to_a_method_a_helper_or_a_constant_changes_the_hash(edit, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", type(sys)("__main__"))
    first, again, edited = (
        OwnCode(in_a_notebook(source)).hash
        for source in (SOURCE, "\n" + SOURCE, SOURCE.replace(*edit))
    )
    assert first == again != edited


def test_workers_run_an_edited_module_as_the_caller_has_it(ratings, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    scores = []
    for shift in ("0.5", "0.75"):
        (tmp_path / "mine.py").write_text(SOURCE.replace("0.5", shift))
        module = importlib.reload(importlib.import_module("mine"))
        arms = [Arm("mine", module.Mine(), n_splits=2)]
        scores.append(runner.run_study(arms, "synthetic", ratings, jobs=2)["rmse"][0])
        split = al.split_ratings(ratings, validation=0)
        assert scores[-1] == pytest.approx(
            al.evaluate(module.Mine().fit(split.train), split.test)["rmse"]
        )
    assert scores[0] < scores[1]
    monkeypatch.delattr(runner, "run_fit")
    assert runner.run_study(arms, "synthetic", ratings, jobs=1)["rmse"][0] == scores[1]


def test_own_models_are_tuned_on_several_cores(ratings):
    network = al.NeuralRanker(TwoLayer, epochs=3)
    arms = [
        Arm("network", network, tune={"module__hidden": [2, 4, 8]}, n_splits=1),
        Arm("blend", al.RankingBlend(models=[network, al.EASE()]), n_splits=1),
        Arm("means", ItemMeans(), tune={"damping": [3, 300, 3000]}, n_splits=1),
    ]
    rows = runner.run_study(arms, "synthetic", ratings, jobs=2)
    assert (rows["status"] == "ok").all()
    final = rows.query("stage == 'final'").set_index("arm")
    assert final["protocol"].tolist() == ["users", "users", "ratings"]
    assert '"damping": 3,' in final["settings"]["means"]


def test_a_damaged_cache_entry_is_fitted_again(ratings, empty_cache):
    arms = [Arm("mean", "mean", n_splits=1)]
    before = runner.run_study(arms, "synthetic", ratings, jobs=1)
    (entry,) = empty_cache.glob("fits/*")
    entry.write_text("")
    assert runner.run_study(arms, "synthetic", ratings, jobs=1)["rmse"].equals(before["rmse"])
