"""Find, download and verify the public data sets."""

import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pooch

from autorec_lite.data import formats
from autorec_lite.data.ratings import Ratings

GROUPLENS = "https://files.grouplens.org/datasets"
GITHUB = "https://raw.githubusercontent.com"
LIGHTGCN = f"{GITHUB}/gusye1234/LightGCN-PyTorch/947ca2b3b1d2d3545b114145710cb06c4e57b3d2"


@dataclass(frozen=True)
class Source:
    """One zip, or several files, at `address`. Unpacked, they lie in `folder`."""

    folder: str
    read: Callable[..., Ratings]
    address: str
    hashes: dict[str, str]  # by file name; SHA-256 unless they say otherwise
    parts: tuple[str, ...] = ()

    @property
    def archive(self) -> str | None:
        return next((name for name in self.hashes if name.endswith(".zip")), None)


def _movielens(name: str, read: Callable[..., Ratings], sha256: str, folder: str = "") -> Source:
    return Source(
        folder or f"ml-{name}", read, f"{GROUPLENS}/movielens", {f"ml-{name}.zip": sha256}
    )


SOURCES = {
    "100k": _movielens(
        "100k",
        formats.tabs_and_flags,
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    ),
    "1m": _movielens(
        "1m",
        partial(formats.double_colons, encoding="latin-1"),
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    ),
    "10m": _movielens(
        "10m",
        formats.double_colons,
        "813c411ccb6122564edfe752e7f80c4dcc5aa25fa94c93622f6877a7ba252862",
        folder="ml-10M100K",
    ),
    "20m": _movielens(
        "20m", formats.commas, "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3"
    ),
    "latest-small": _movielens(
        "latest-small",
        formats.commas,
        "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
    ),
    "lastfm": Source(
        "hetrec2011-lastfm-2k",
        formats.lastfm,
        f"{GROUPLENS}/hetrec2011",
        {
            "hetrec2011-lastfm-2k.zip": (
                "6738f48195667ff03caaab4d32ca9a3133d8cc026b7c3cdaf6ce1010e913c59c"
            )
        },
    ),
    "citeulike": Source(
        "citeulike-a",
        formats.citeulike,
        f"{GITHUB}/js05212/citeulike-a/91b603922d7f2d3db18071d4798bf78c9c5d1680",
        {
            "users.dat": "53211d82c14ff261e595634d285ed9fbf8049cf81dcb751d924d695b9612a02c",
            "item-tag.dat": "0f7b432796a5038ed2631c02b99d70e636123673afc11bf9e051de5b49467890",
            "tags.dat": "c02b3e5ee1a57f88f3a598b2040018bb198f54cd0c11116fa7a0db905b6f60e3",
        },
    ),
    "movietweetings": Source(
        "movietweetings-100k",
        formats.double_colons,
        f"{GITHUB}/sidooms/MovieTweetings/4d8280a3f1ea83e3e23f13d1710d19f43564274f/snapshots/100K",
        {
            "ratings.dat": "c0dd868c2632d10002ebc928ddc5345f33adeaa59eca52c2941c26a2c5e36fd6",
            "movies.dat": "e63fb84bc734e3c574f135634a40d3cbafab22b8f94f5fc0b80f80d1d2076efc",
        },
    ),
    "gowalla": Source(
        "gowalla",
        formats.gowalla,
        f"{LIGHTGCN}/data/gowalla",
        {
            "train.txt": "md5:5eec1eb2edb8dd648377d348b8e136cf",
            "test.txt": "md5:c04e2c4bcd2389f53ed8281816166149",
        },
        parts=("train", "test"),
    ),
}


def load_dataset(name: str, part: str | None = None) -> Ratings:
    """Load "lastfm", "citeulike", "movietweetings", "gowalla" or any MovieLens set.

    Looks in `$AUTOREC_DATA`, the user's cache and the working folder, for the set's folder or its
    zip. Failing that, downloads it into the cache and verifies it.

    Args:
        part: "train", the default, or "test" of Gowalla's published split.
    """
    source = _source(name)
    if part not in (None, *source.parts):
        raise ValueError(f"{name} has no part {part!r}. Its parts: {list(source.parts) or 'none'}.")
    read = partial(source.read, part=part or source.parts[0]) if source.parts else source.read
    path = find_dataset(name) or _download(name)
    try:
        if path.is_dir():
            return read(path)
        with zipfile.ZipFile(path) as archive:
            inner = zipfile.Path(archive, f"{source.folder}/")
            return read(inner if inner.exists() else zipfile.Path(archive))
    except (OSError, ValueError, LookupError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is not a whole copy of {name} ({error}). Replace or remove it."
        ) from error


def load_movielens(name: str = "1m") -> Ratings:
    """Load "100k", "1m", "10m", "20m" or "latest-small", with titles and genres.

    It is found or downloaded as by `load_dataset`.
    """
    return load_dataset(name)


def find_dataset(name: str) -> Path | None:
    """Return the folder or zip that holds this set, if there is one on disk."""
    source, own_folder = _source(name), os.environ.get("AUTOREC_DATA")
    for root in [*([Path(own_folder).expanduser()] if own_folder else []), cache_folder(), Path()]:
        folder, files = root / source.folder, [] if source.archive else source.hashes
        if folder.is_dir() and all((folder / file).exists() for file in files):
            return folder
        if source.archive and (root / source.archive).exists():
            return root / source.archive
    return None


def cache_folder() -> Path:
    """Return the user's cache folder for this package."""
    return Path(pooch.os_cache("autorec_lite"))


def _source(name: str) -> Source:
    if name not in SOURCES:
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(SOURCES)}.")
    return SOURCES[name]


def _download(name: str) -> Path:
    source = SOURCES[name]
    folder = cache_folder() / ("" if source.archive else source.folder)
    try:
        for file, known_hash in source.hashes.items():
            pooch.retrieve(f"{source.address}/{file}", known_hash, file, folder)
        return folder / (source.archive or "")
    except (OSError, ValueError) as error:
        cause = "wrong checksum" if isinstance(error, ValueError) else type(error).__name__
    addresses = " and ".join(f"{source.address}/{file}" for file in source.hashes)
    within = "" if source.archive else f"a folder {source.folder} in "
    raise OSError(  # outside the handler, whose chain of causes runs to hundreds of lines
        f"The data set {name} is not on disk and could not be downloaded ({cause}). Get "
        f"{addresses} by hand, into {within}the working folder or the one that AUTOREC_DATA names."
    )
