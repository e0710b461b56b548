import errno
import os
import stat

import pytest
import torch
from safetensors import SafetensorError

import autorec_lite as al
from autorec_lite.data.export import write_table


@pytest.fixture
def model(ratings):
    return al.MeanBaseline().fit(ratings)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_only_a_file_of_the_same_kind_is_replaced(model, ratings, tmp_path, name):
    path, lists = tmp_path / name, model.recommend_many(n=1)
    theirs = ratings.to_frame().rename(columns={"rating": "score"})
    theirs.to_csv(path, index=False) if name == "out.csv" else theirs.to_parquet(path)
    before = path.read_bytes()
    for write in (model.save, lambda path: write_table(lists, path)):
        with pytest.raises(FileExistsError, match="Will not overwrite"):
            write(path)
    assert path.read_bytes() == before
    path.unlink()
    for table in (lists, model.predict_table([1], [1]), model.recommend(user=1), lists):
        write_table(table, path)
    for _ in range(2):
        model.save(tmp_path / "model")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
def test_a_new_model_is_private_and_an_existing_file_keeps_its_mode(model, tmp_path):
    writers = {"m": model.save, "t.csv": lambda path: write_table(model.recommend(user=1), path)}
    for (name, write), mode in zip(writers.items(), (0o640, 0o600), strict=True):
        write(path := tmp_path / name)
        assert name != "m" or stat.S_IMODE(path.stat().st_mode) == 0o600
        path.chmod(mode)
        write(path)
        assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_full_disk_gives_one_line(model, ratings, tmp_path, monkeypatch):
    def raising(error):
        def write(*arguments):
            raise error(os.strerror(errno.ENOSPC) + "\nframe 1")

        return write

    monkeypatch.setattr("autorec_lite.models.saving.save_file", raising(SafetensorError))
    monkeypatch.setattr(torch, "save", raising(RuntimeError))
    with pytest.raises(OSError, match=r"^Cannot write .*\(No space left on device\).*folder\.$"):
        model.save(tmp_path / "model")
    with pytest.raises(OSError, match=r"^Cannot write .*\(No space left on device\).*folder\.$"):
        al.AutoRec(epochs=1, hidden=2, checkpoint=tmp_path).fit(ratings)
