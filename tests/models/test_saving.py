import numpy as np
import pytest
from safetensors.numpy import save_file

import autorec_lite as al
from autorec_lite.models import saving


@pytest.fixture
def path(tmp_path, ratings):
    al.BiasBaseline().fit(ratings).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"", lambda data: data[:-1] + bytes([data[-1] ^ 1])],
    ids=["cut short", "empty", "one bit flipped"],
)
def test_damage_is_reported(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        al.load_model(path)


@pytest.mark.parametrize(
    ("header", "message"),
    [(None, "not a model saved by"), ({"format": "autorec-lite", "version": "3"}, "newer format")],
)
def test_foreign_and_newer_files_are_refused(path, header, message):
    save_file({"weights": np.zeros(1)}, path, header)
    with pytest.raises(ValueError, match=message):
        al.load_model(path)


def test_a_renamed_attribute_changes_nothing_in_the_file(user_split, tmp_path, monkeypatch):
    model = al.EASE().fit(user_split.train)
    model.save(tmp_path / "model")
    monkeypatch.setitem(al.EASE._saves, "weights", "B_")
    np.testing.assert_array_equal(al.load_model(tmp_path / "model").B_, model.weights_)
    monkeypatch.setitem(al.EASE._saves, "offsets", "offsets_")
    with pytest.raises(ValueError, match="does not fit today's EASE"):
        al.load_model(tmp_path / "model")


def test_an_interrupted_save_keeps_the_old_file(path, ratings, monkeypatch):
    def interrupt(arrays, draft, header):
        draft.write_bytes(b"half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(saving, "save_file", interrupt)
    with pytest.raises(KeyboardInterrupt):
        al.MeanBaseline().fit(ratings).save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
