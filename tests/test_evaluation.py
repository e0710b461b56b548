import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import autorec_lite as al


@pytest.fixture
def popular(from_rows):
    """Ranks a, b, c, d."""
    return al.Popularity().fit(from_rows([(u, i) for u in range(4) for i in "abcd"[: u + 1]]))


def held_out(from_rows, history, targets):
    return al.HeldOutUsers(from_rows(history), from_rows(targets))


def test_rmse_is_not_averaged_by_user(from_rows):
    model = al.MeanBaseline().fit(from_rows([(1, 1, 3), (2, 1, 3)]))
    test = from_rows([(1, 2, 3), (2, 2, 5), (2, 3, 1), (2, 4, 5)])
    assert al.evaluate(model, test) == pytest.approx({"rmse": 3**0.5, "mae": 1.5})


def test_a_model_is_never_scored_on_what_it_learned(split, user_split):
    model = al.BiasBaseline().fit(split.train, split.validation)
    with pytest.raises(ValueError, match="learned from 450 of these"):
        al.evaluate(model, split.validation)
    with pytest.raises(ValueError, match="share 4,050"):
        al.BiasBaseline().fit(split.train, split.train)
    everyone = al.Popularity().fit(al.synthetic_ratings().to_clicks())
    with pytest.raises(ValueError, match="targets are in the training"):
        al.evaluate(everyone, user_split.test)


def test_ranking_by_hand_with_a_user_left_out(popular, from_rows):
    test = held_out(from_rows, [(7, "a"), (8, "b"), (9, "a")], [(7, "c"), (8, "a"), (9, "new")])
    scores = al.evaluate(popular, test, ["recall@1", "ndcg@100"])
    assert scores["recall@1"] == scores["recall@1_se"] == pytest.approx(0.5)
    assert scores["ndcg@100"] == pytest.approx((1 / np.log2(3) + 1) / 2)
    assert (scores["users"], scores["users_left_out"]) == (2, 1)


def test_histories_and_targets_are_matched_by_id(popular, from_rows):
    test = held_out(from_rows, [(6, "d"), (7, "a")], [(7, "b"), (8, "a")])
    assert al.per_user(popular, test, ["recall@1"])["recall@1"].to_dict() == {7: 1, 8: 1}


def test_nobody_left_is_an_error(popular, from_rows):
    with pytest.raises(ValueError, match="No held-out user"):
        al.evaluate(popular, held_out(from_rows, [(9, "a")], [(9, "new")]))


def test_the_ranking_interval_is_the_paired_t_interval(user_split):
    models = {name: al.make_model(name).fit(user_split.train) for name in ("popularity", "ease")}
    table = al.compare(models, user_split.test)
    users = [al.per_user(model, user_split.test)["ndcg@100"] for model in models.values()]
    expected = stats.ttest_rel(users[1], users[0]).confidence_interval()
    assert table.loc["ease", ["95% low", "95% high"]].tolist() == pytest.approx(list(expected))
    assert "capped" in str(table)


def test_the_rmse_interval_agrees_with_a_paired_bootstrap(split):
    models = {name: al.make_model(name).fit(split.train) for name in ("mean", "biases")}
    row, test = al.compare(models, split.test).loc["biases"], split.test.to_frame()
    errors = [
        (m.predict(test["user"], test["item"]) - split.test.values) ** 2 for m in models.values()
    ]

    def gap(first, second, axis=-1):
        return np.sqrt(second.mean(axis)) - np.sqrt(first.mean(axis))

    expected = stats.bootstrap(
        errors, gap, paired=True, n_resamples=2000, rng=0
    ).confidence_interval
    assert row["rmse vs mean"] == pytest.approx(gap(*errors))
    assert [row["95% low"], row["95% high"]] == pytest.approx(list(expected), abs=0.004)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_a_large_sparse_matrix_never_becomes_dense():
    script = """
import autorec_lite as al
ratings = al.synthetic_ratings(100_000, 20_000, 500_000)
split = al.split_ratings(ratings)
model = al.AutoRec(hidden=16, epochs=1, device="cpu").fit(split.train)
al.evaluate(model, split.test)
users = al.split_users(ratings.to_clicks(1))
al.evaluate(al.Popularity().fit(users.train), users.test)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    peak_kb = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(peak_kb) < 1_000_000
