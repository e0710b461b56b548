import pandas as pd
import pytest
from joblib import parallel_config

import autorec_lite as al
from autorec_lite.studies import provenance, runner
from autorec_lite.studies.plan import Arm, fits_so_far, ladder
from autorec_lite.studies.stored import store_results
from autorec_lite.studies.tables import beside_published, paired, step_by_step, summarise
from autorec_lite.training import identity

pytestmark = pytest.mark.usefixtures("empty_cache")

ARMS = [
    Arm("biases", "biases", tune={"penalty": ladder(100)}, n_splits=2),
    Arm("autorec", "autorec-paper", {"hidden": 4, "patience": 3}, {"penalty": [5.0]}, n_splits=2),
]


@pytest.fixture
def fits_run(monkeypatch):
    """Every fit that really runs. Set `.limit` to be killed after that many."""

    class Log(list):
        limit = None

    def logged(fit, ratings, run=runner.run_fit):
        if len(log) == log.limit:
            raise KeyboardInterrupt
        log.append(fit)
        return run(fit, ratings)

    log = Log()
    monkeypatch.setattr(runner, "run_fit", logged)
    return log


def run(ratings, arms=ARMS, jobs=1):
    return runner.run_study(arms, "synthetic", ratings, jobs).drop(
        columns="seconds", errors="ignore"
    )


def test_settings_are_chosen_on_validation_and_refitted_on_nine_tenths(ratings, tmp_path):
    store_results(run(ratings), "demo", "synthetic", tmp_path)
    trials, finals = (al.load_results("demo", trials=t, folder=tmp_path) for t in (True, False))
    assert trials["rmse"].isna().all()
    scores = trials.query("arm == 'biases'").set_index("penalty")["validation_rmse"]
    assert scores.index.min() < scores.idxmin() < 100
    row = finals.query("arm == 'biases' and split == 1").iloc[0]
    split = al.split_ratings(ratings, 1, validation=0)
    by_hand = al.evaluate(al.BiasBaseline(penalty=scores.idxmin()).fit(split.train), split.test)
    assert [row["rmse"], row["validation_rmse"]] == pytest.approx(
        [by_hand["rmse"], scores.min()], abs=1e-6
    )
    stopped = trials.query("arm == 'autorec'")["kept_epoch"].item()
    assert finals.query("arm == 'autorec'")["epochs"].tolist() == [stopped, stopped]


def test_a_killed_study_resumes_to_the_rows_of_a_parallel_one(
    ratings, fits_run, tmp_path, monkeypatch
):
    fits_run.limit = 6
    with pytest.raises(KeyboardInterrupt):
        run(ratings)
    fits_run.limit = None
    resumed = run(ratings)
    assert len(fits_run) == len(set(fits_run)) == len(resumed) > 6
    monkeypatch.undo()
    monkeypatch.setattr(runner, "cache_folder", lambda: tmp_path / "another")
    pd.testing.assert_frame_equal(resumed, run(ratings, jobs=2))


def test_edited_code_or_other_data_never_gets_old_numbers(ratings, fits_run, tmp_path, monkeypatch):
    arms = [Arm("mean", "mean", n_splits=1)]
    loss = tmp_path / "package" / "models" / "rating" / "loss.py"
    loss.parent.mkdir(parents=True)
    monkeypatch.setattr(identity, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(provenance, "code_hash", identity.code_hash.__wrapped__)
    other = ratings.with_values(ratings.values + 1)
    for code, data, total in [
        ("a", ratings, 1),
        ("a", ratings, 1),
        ("b", ratings, 2),
        ("b", other, 3),
    ]:
        loss.write_text(code)
        run(data, arms)
        assert len(fits_run) == total


def test_a_failed_fit_is_recorded_tried_again_and_never_averaged(ratings, fits_run):
    arms = [Arm("wild", "biased-mf", {"learning_rate": 1e30, "epochs": 3}, n_splits=1), ARMS[0]]
    rows = run(ratings, arms)
    assert rows["status"].tolist() == ["failed"] + ["ok"] * (len(rows) - 1)
    assert "diverged" in rows["error"][0]
    run(ratings, arms)
    assert len(fits_run) == len(rows) + 1
    with pytest.raises(ValueError, match="failed fits"):
        summarise(rows, "rmse")


def test_ml_20m_gets_liangs_one_split(ratings):
    arms = [Arm("vae", "cvae-paper", {"epochs": 2}, protocol="users")]
    assert [fit.split for fit in fits_so_far(arms[0], "20m", lambda fit: None)] == [98765]
    row = runner.run_study(arms, "20m", ratings, jobs=1).iloc[0]
    split = al.split_users(ratings.to_clicks(), 98765)
    model = al.ClusterVAE(epochs=2, seed=98765).fit(split.train, split.validation)
    assert row["ndcg@100"] == pytest.approx(al.evaluate(model, split.test)["ndcg@100"])


def test_tables_by_hand():
    rows = pd.DataFrame({"arm": list("aabb"), "split": [0, 1, 1, 0], "rmse": [1.0, 3, 4, 2]})
    rows = rows.assign(status="ok", dataset="1m")
    assert summarise(rows, "rmse").loc["a"].tolist() == pytest.approx([2, 12.706], abs=1e-3)
    assert paired(rows, "rmse", against="a").loc["b"].tolist() == [1, 0]
    assert step_by_step(rows, "rmse", ["b", "a"]).loc["a"].tolist() == [-1, 0]
    published = pd.DataFrame({"arm": ["b", "c"], "value": 2.5, "dataset": "1m", "metric": "rmse"})
    assert beside_published(rows, published, "rmse").to_numpy().tolist() == [
        ["2.0000 ± 12.7062", "", ""],
        ["3.0000 ± 12.7062", "2.500", "+0.500"],
        ["not run", "2.500", ""],
    ]


def test_a_study_gives_the_same_rows_on_a_dask_cluster(ratings, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    arms = [*ARMS, Arm("dropout", "autorec-dropout", {"hidden": 8, "epochs": 40}, n_splits=4)]
    here = run(ratings, arms)
    monkeypatch.setattr(runner, "cache_folder", lambda: tmp_path / "another")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    with distributed.Client(**local) as client, parallel_config(backend="dask"):
        there = run(ratings, arms, jobs=-1)
        (done,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert done >= len(there)
    pd.testing.assert_frame_equal(there, here)


def test_a_worker_with_other_code_is_refused(ratings):
    fit = fits_so_far(ARMS[0], "synthetic", lambda fit: None)[0]
    _, row = runner._attempt(fit, ratings, provenance.provenance() | {"code": "older"})
    assert row["status"] == "failed"
    assert "worker's code" in row["error"]
