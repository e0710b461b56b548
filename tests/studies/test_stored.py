"""The committed results are whole, come from today's studies, and can be had again."""

import json

import pandas as pd
import pytest

import autorec_lite as al
from autorec_lite.studies.plan import Fit, every_setting, fits_so_far
from autorec_lite.studies.protocols import run_fit
from autorec_lite.studies.reproduce import STUDIES
from autorec_lite.studies.stored import RESULTS, TEXT_COLUMNS

RUNS = [(name, dataset) for name, study in STUDIES.items() for dataset in study.datasets]


def fit_of(row):
    """The row's fit, with any setting that has been added since at its default."""
    settings = every_setting(row["model"], json.loads(row["settings"]))
    return Fit(
        **{name: row[name] for name in Fit.__annotations__ if name in row} | {"settings": settings}
    )


@pytest.mark.parametrize(("study", "dataset"), RUNS)
def test_the_rows_are_exactly_those_that_the_search_asks_for(study, dataset):
    table = pd.read_csv(RESULTS / f"{study}.{dataset}.csv", dtype=TEXT_COLUMNS)
    assert (table["status"] == "ok").all()
    rows = {fit_of(row): row.dropna().to_dict() for _, row in table.iterrows()}
    asked = [(arm, fits_so_far(arm, dataset, rows.get)) for arm in STUDIES[study].arms]
    assert {fit for _, fits in asked for fit in fits} == set(rows)
    for arm, fits in asked:
        winner = json.loads(fits[-1].settings)
        for name, values in arm.tune.items():
            assert len(values) == 1 or winner[name] in values[1:-1], (arm.label, name)


@pytest.mark.parametrize("model", al.PRESETS)
def test_a_row_alone_rebuilds_its_model_and_score(real, model):
    rows = pd.concat(map(al.load_results, STUDIES)).query("model == @model")
    small = rows.query("dataset == '100k'")
    row = small.iloc[0] if len(small) else rows.sort_values("seconds").iloc[0]
    ratings = real(row["dataset"])
    assert ratings.fingerprint() == row["data"]
    metric = "rmse" if pd.isna(row["ndcg@100"]) else "ndcg@100"
    # Another processor rounds differently, and long training or early stopping magnifies that.
    tolerance = {"rmse": 0.003, "ndcg@100": 0.015}[metric]
    if pd.isna(row["kept_epoch"]) and not model.startswith(("best", "bayesian")):
        tolerance = 1e-4
    assert run_fit(fit_of(row), ratings)[metric] == pytest.approx(row[metric], abs=tolerance)


def test_an_unknown_study_lists_the_stored_ones():
    with pytest.raises(ValueError, match="activations"):
        al.load_results("activation")
