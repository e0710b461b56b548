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
    assert al.evaluate(model, test) == pytest.approx(
        {"rmse": 3**0.5, "mae": 1.5, "users": 2, "targets": 4, "cold": 4}
    )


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


def test_a_target_that_a_model_cannot_rank_is_a_miss(popular, from_rows, notices):
    small = al.Popularity().fit(popular.train_.select_items([0, 1]))
    test = held_out(from_rows, [(7, "a"), (8, "a")], [(7, "b"), (7, "c"), (8, "c")])
    table = al.compare({"whole": popular, "cut": small}, test, ["recall@2"])
    assert table[["recall@2", "users", "targets", "cold"]].to_numpy().tolist() == [
        [1, 2, 3, 0],
        [0.25, 2, 3, 2],
    ]
    assert notices() == ["cut cannot rank 2 of 3 targets, which are misses."]


def test_a_smaller_catalogue_gains_nothing_alone_or_side_by_side(user_split):
    train, test = user_split.train, user_split.test
    cut = al.EASE().fit(train.select_items(np.argsort(-train.item_counts)[:20]))
    table = al.compare({"whole": al.EASE().fit(train), "cut": cut}, test)
    assert table.loc["cut", "95% high"] < 0
    assert al.evaluate(cut, test)["ndcg@100"] == table.loc["cut", "ndcg@100"]


def test_thin_data_shows_how_little_was_scored(notices):
    thin = al.synthetic_ratings(600, 900, 1500)
    users = al.split_users(thin.to_clicks(1, 1), test=0.3, validation=0)
    scores = al.evaluate(al.Popularity().fit(users.train), users.test)
    assert scores["users"] == np.count_nonzero(users.test.targets.user_counts) < 30
    assert f"{scores['users']} of {users.test.targets.n_users} held-out users" in notices()[-1]
    split = al.split_ratings(thin, validation=0)
    model, test = al.MeanBaseline().fit(split.train), split.test.to_frame()
    cold = model.predict_table(test["user"], test["item"])["cold"].sum()
    assert al.compare({"mean": model}, split.test)["cold"].item() == cold
    assert f"{cold} of 150 targets" in notices()[0]
    nobody = al.split_users(al.synthetic_ratings(600, 900, 100).to_clicks(1, 1))
    with pytest.raises(ValueError, match="too few clicks"):
        al.evaluate(al.Popularity().fit(nobody.train), nobody.test)


def test_a_model_that_was_chosen_on_the_test_users_says_so(user_split, notices, tmp_path):
    al.make_model("dae", hidden=4, epochs=2).fit(user_split.train, user_split.test).save(
        tmp_path / "m"
    )
    model = al.load_model(tmp_path / "m")
    for held, flattered in ((user_split.test, True), (user_split.validation, False)):
        al.evaluate(model, held)
        assert any("was chosen on these users" in text for text in notices()) == flattered


def test_a_code_among_the_test_ratings_is_not_scored(ratings, notices):
    split = al.split_ratings(
        ratings.with_values(np.where(np.arange(5000) % 20, ratings.values, 99))
    )
    scores = al.evaluate(al.BiasBaseline().fit(split.train), split.test)
    assert scores["targets"] == np.sum(split.test.values != 99)
    assert scores["rmse"] < 1
    assert f"{500 - scores['targets']} held-out rating(s) outside the scale" in notices()[1]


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


@pytest.mark.parametrize("name", ["popularity", "biases"])
def test_the_lists_that_are_scored_are_the_lists_that_are_served(name, split):
    model, liked = al.make_model(name), split.test.to_clicks(4, min_per_user=1)
    train = split.train.to_clicks(4, min_per_user=1)
    model.fit(train if name == "popularity" else split.train)
    liked = liked.select_users(liked.user_ids.isin(train.user_ids))
    served = model.recommend_many(liked.user_ids, n=5).merge(liked.to_frame())
    for test in (liked, al.HeldOutUsers(train, liked)):
        test = (
            split.test.select_users(split.test.user_ids.isin(liked.user_ids))
            if (name, test) == ("biases", liked)
            else test
        )
        precision = al.evaluate(model, test, ["precision@5"])["precision@5"]
        assert precision == pytest.approx(len(served) / 5 / liked.n_users)


def test_the_papers_protocol_still_ranks_what_a_user_rated_low(user_split):
    assert user_split.train.disliked
    assert user_split.test.history.disliked is None


def test_errors_and_lists_in_one_table(split):
    models = {name: al.make_model(name).fit(split.train) for name in ("mean", "biases")}
    table = al.compare(models, split.test, ["rmse", "map@5", "coverage@5"])
    assert table["rmse"]["biases"] == al.evaluate(models["biases"], split.test)["rmse"]
    assert table["map@5 vs mean"]["biases"] == pytest.approx(table["map@5"].diff()["biases"])
    assert "95% low" not in al.compare(models, split.test, "coverage@5")
    with pytest.raises(ValueError, match="Coverage belongs"):
        al.per_user(models["mean"], split.test, ["coverage@5"])
