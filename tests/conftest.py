import warnings

import pandas as pd
import pytest
import torch
from hypothesis import settings

import autorec_lite as al
from autorec_lite.data import datasets

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Tiny matrices gain nothing from threads, and crawl if another process holds a core."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def ratings():
    return al.synthetic_ratings(n_users=200, n_items=80, n_ratings=5000)


@pytest.fixture(scope="session")
def split(ratings):
    return al.split_ratings(ratings, seed=0)


@pytest.fixture(scope="session")
def user_split():
    return al.split_users(al.synthetic_ratings().to_clicks(), seed=0, test=0.2)


@pytest.fixture(scope="session")
def from_rows():
    def build(rows):
        frame = pd.DataFrame(rows).set_axis(["user", "item", "rating"][: len(rows[0])], axis=1)
        return al.Ratings.from_frame(frame if "rating" in frame else frame.assign(rating=1))

    return build


@pytest.fixture(scope="session")
def real():
    """Load a real data set, or skip. Never downloads."""

    def load(name):
        if datasets.find_dataset(name) is None:
            pytest.skip(f"{name} is not on disk; set AUTOREC_DATA")
        return al.load_dataset(name)

    return load


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    def save_and_read(contents, name="ratings.csv", **options):
        path = tmp_path_factory.mktemp("files") / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return al.read_ratings(path, **options)

    return save_and_read


@pytest.fixture
def notices():
    """Call it for the notices that were given since the last call."""

    def take():
        texts = [str(entry.message) for entry in log if entry.category is al.Notice]
        log.clear()
        return texts

    with warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always", al.Notice)
        yield take


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setattr(datasets.pooch, "os_cache", lambda name: cache)
    return cache
