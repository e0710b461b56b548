import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import autorec_lite as al
from autorec_lite.training import checkpoints
from autorec_lite.training.stepping import Stepper
from own_models import TwoLayer, make

CASES = {
    "a search and a refit": ("autorec-dropout", {"hidden": 8, "batch_size": 20, "epochs": 6}),
    "L-BFGS": ("autorec-paper", {"hidden": 8, "epochs": 12, "penalty": 10}),
    "RProp": ("autorec-paper", {"hidden": 8, "epochs": 12, "optimizer": "rprop"}),
    "sampling": ("i-rbm", {"hidden": 8, "epochs": 8, "penalty": np.float64(1)}),
    "early stopping": ("cvae-paper", {"hidden": 8, "latent": 4, "patience": 2, "epochs": 40}),
    "pretraining": ("sdae", {"hidden": (8, 4, 8), "pretrain_epochs": 2, "epochs": 2}),
    "a reader's ranker": ("own ranker", {"patience": 2, "epochs": 12}),
    "a reader's rater": ("own rater by user", {"patience": 2, "epochs": 6}),
    "equal stages": ("autorec-paper", {"hidden": 8, "pretrain_epochs": 3, "epochs": 3}),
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
    model = make(name, progress=False, **settings)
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


def killed(model, epochs, *data):
    """Stop a fit after its first epoch, and return that epoch's number."""
    epochs.clear()
    epochs.limit = 1
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    return epochs[0]


def test_other_settings_data_or_code_never_resume_a_run(split, epochs, tmp_path, monkeypatch):
    model = al.AutoRec(hidden=4, epochs=5, penalty=1, refit=False, checkpoint=tmp_path)
    for settings, *data in [
        ({}, split.train),
        ({"input_dropout": 0.5}, split.train),
        ({}, split.train.with_values(split.train.values[::-1])),
        ({}, split.train, split.test),
        ({}, split.train, split.validation),
    ]:
        assert [killed(clone(model).set_params(**settings), epochs, *data) for _ in "ab"] == [1, 2]
    monkeypatch.setattr(checkpoints, "code_hash", lambda: "edited")
    assert killed(model, epochs, split.train) == 1


def test_nor_does_an_edit_to_a_readers_network(ratings, epochs, tmp_path, monkeypatch):
    model = al.NeuralRater(TwoLayer, epochs=5, checkpoint=tmp_path)
    assert [killed(model, epochs, ratings) for _ in "ab"] == [1, 2]
    monkeypatch.setattr(TwoLayer, "forward", lambda self, x: 2 * self.layers(x))
    assert killed(model, epochs, ratings) == 1


def test_a_fit_survives_an_equal_one_that_ends_first(ratings, epochs, tmp_path, monkeypatch):
    model, save = al.AutoRec(hidden=4, epochs=3, checkpoint=tmp_path), torch.save
    rival = clone(model)

    def overtaken(*arguments):
        monkeypatch.setattr(torch, "save", save)
        rival.fit(ratings)
        save(*arguments)

    monkeypatch.setattr(torch, "save", overtaken)
    np.testing.assert_array_equal(model.fit(ratings).codes_, rival.codes_)
    assert not list(tmp_path.iterdir())


def test_a_damaged_checkpoint_is_named(split, epochs, tmp_path):
    model = al.AutoRec(hidden=4, epochs=2, checkpoint=tmp_path)
    killed(model, epochs, split.train)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        model.fit(split.train)


def test_a_finished_fit_leaves_the_folder_as_it_was_and_is_saved_without_it(split, tmp_path):
    (tmp_path / "mine.txt").touch()
    model = al.AutoRec(hidden=4, epochs=1, checkpoint=tmp_path).fit(split.train)
    assert (model.checkpoint, list(tmp_path.iterdir())) == (tmp_path, [tmp_path / "mine.txt"])
    model.save(tmp_path / "model.safetensors")
    assert al.load_model(tmp_path / "model.safetensors").checkpoint is None
