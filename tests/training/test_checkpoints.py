import pandas as pd
import pytest
from sklearn.base import clone

import autorec_lite as al
from autorec_lite.training import checkpoints
from autorec_lite.training.stepping import Stepper

CASES = {
    "a search and a refit": ("autorec-dropout", {"hidden": 8, "batch_size": 20, "epochs": 6}),
    "L-BFGS": ("autorec-paper", {"hidden": 8, "epochs": 12, "penalty": 10}),
    "RProp": ("autorec-paper", {"hidden": 8, "epochs": 12, "optimizer": "rprop"}),
    "sampling": ("i-rbm", {"hidden": 8, "epochs": 8, "penalty": 1}),
    "early stopping": ("cvae-paper", {"hidden": 8, "latent": 4, "patience": 2, "epochs": 40}),
    "pretraining": ("sdae", {"hidden": (8, 4, 8), "pretrain_epochs": 2, "epochs": 2}),
}


@pytest.fixture
def epochs(monkeypatch):
    """Every epoch that runs; each is saved. Set `.limit` to be killed after that many."""

    class Log(list):
        limit = None

    def logged(stepper, loader, number, run=Stepper.epoch):
        terms = run(stepper, loader, number)
        if len(log) == log.limit:
            raise KeyboardInterrupt
        if stepper.network.__class__.__name__ != "Sequential":  # inner pretraining is not saved
            log.append(number)
        return terms

    log = Log()
    monkeypatch.setattr(Stepper, "epoch", logged)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    return log


@pytest.mark.parametrize(("name", "settings"), CASES.values(), ids=CASES)
def test_a_killed_fit_resumes_to_the_same_model(
    name, settings, split, user_split, epochs, tmp_path
):
    model = al.make_model(name, progress=False, **settings)
    data = user_split if isinstance(model, al.RankingModel) else split
    whole = clone(model).fit(data.train, data.validation)
    total = len(epochs)
    epochs.clear()
    model.set_params(checkpoint=tmp_path / "state")
    for epochs.limit in (1, total - 1):
        with pytest.raises(KeyboardInterrupt):
            model.fit(data.train, data.validation)
    epochs.limit = None
    model.fit(data.train, data.validation)
    assert len(epochs) == total
    pd.testing.assert_frame_equal(model.recommend_many(), whole.recommend_many(), check_exact=True)
    pd.testing.assert_frame_equal(*(m.history_.drop(columns="seconds") for m in (model, whole)))


def test_other_settings_or_data_never_resume_a_run(split, epochs, tmp_path):
    model = al.AutoRec(hidden=4, epochs=1, penalty=1, refit=False, checkpoint=tmp_path)
    for runs, (settings, *data) in enumerate(
        [
            ({}, split.train),
            ({"input_dropout": 0.5}, split.train),
            ({}, split.test),
            ({}, split.train, split.test),
            ({}, split.train, split.validation),
        ],
        start=1,
    ):
        for _ in range(2):
            clone(model).set_params(**settings).fit(*data)
            assert len(epochs) == runs


def test_a_damaged_checkpoint_is_named_and_a_saved_model_forgets_the_folder(split, tmp_path):
    model = al.AutoRec(hidden=4, epochs=1, checkpoint=tmp_path / "state").fit(split.train)
    model.save(tmp_path / "model.safetensors")
    assert al.load_model(tmp_path / "model.safetensors").checkpoint is None
    (path,) = (tmp_path / "state").iterdir()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        model.fit(split.train)
