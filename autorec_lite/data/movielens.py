"""Find, download and read the five MovieLens sets (Harper and Konstan, 2015)."""

import csv
import html
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path

import pandas as pd
import pooch

from autorec_lite.data.ratings import Ratings

BASE_URL = "https://files.grouplens.org/datasets/movielens"

Folder = Path | zipfile.Path


def _films_100k(folder: Folder) -> pd.DataFrame:
    def table(name: str) -> pd.DataFrame:
        text = (folder / name).read_text(encoding="latin-1")
        return pd.read_csv(StringIO(text), sep="|", header=None, quoting=csv.QUOTE_NONE)

    films, genre_names = table("u.item"), table("u.genre")[0]
    genres = ["|".join(genre_names[flags == 1]) for flags in films.iloc[:, 5:].to_numpy()]
    return pd.DataFrame({"item": films[0], "title": films[1], "genres": genres})


def _films_dat(folder: Folder, encoding: str) -> pd.DataFrame:
    text = (folder / "movies.dat").read_text(encoding=encoding)
    names = ["item", "title", "genres"]
    return pd.read_csv(StringIO(text), sep="::", engine="python", names=names)


def _films_csv(folder: Folder) -> pd.DataFrame:
    with (folder / "movies.csv").open("rb") as file:
        return pd.read_csv(file, header=0, names=["item", "title", "genres"], na_filter=False)


@dataclass(frozen=True)
class Release:
    """Where one MovieLens set keeps its ratings and films."""

    folder: str
    ratings_file: str
    read_films: Callable[[Folder], pd.DataFrame]
    sha256: str


RELEASES = {
    "100k": Release(
        "ml-100k",
        "u.data",
        _films_100k,
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    ),
    "1m": Release(
        "ml-1m",
        "ratings.dat",
        partial(_films_dat, encoding="latin-1"),
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    ),
    "10m": Release(
        "ml-10M100K",
        "ratings.dat",
        partial(_films_dat, encoding="utf-8"),
        "813c411ccb6122564edfe752e7f80c4dcc5aa25fa94c93622f6877a7ba252862",
    ),
    "20m": Release(
        "ml-20m",
        "ratings.csv",
        _films_csv,
        "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3",
    ),
    "latest-small": Release(
        "ml-latest-small",
        "ratings.csv",
        _films_csv,
        "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
    ),
}

# pandas' fast parser takes one-character separators, so "::" is read as ":" twice.
LAYOUTS: dict[str, dict] = {
    "u.data": {"sep": "\t", "usecols": [0, 1, 2]},
    "ratings.dat": {"sep": ":", "usecols": [0, 2, 4]},
    "ratings.csv": {"usecols": [0, 1, 2], "skiprows": 1},
}


def load_movielens(name: str = "1m") -> Ratings:
    """Load "100k", "1m", "10m", "20m" or "latest-small", with titles and genres.

    Looks in `$AUTOREC_DATA`, the user's cache and the working folder, for the unpacked folder or
    the zip. Failing that, downloads the zip into the cache and verifies it.
    """
    path = find_movielens(name) or _download(name)
    release = RELEASES[name]
    try:
        if path.is_dir():
            return _read(path, release)
        with zipfile.ZipFile(path) as archive:
            return _read(zipfile.Path(archive, f"{release.folder}/"), release)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is not a whole copy of MovieLens {name} ({error}). Replace or remove it."
        ) from error


def find_movielens(name: str) -> Path | None:
    """Return the folder or zip that holds this set, if there is one on disk."""
    if name not in RELEASES:
        raise ValueError(f"There is no MovieLens {name!r}. Choose from {', '.join(RELEASES)}.")
    own_folder = os.environ.get("AUTOREC_DATA")
    roots = [Path(own_folder).expanduser()] if own_folder else []
    for root in [*roots, cache_folder(), Path()]:
        for path in (root / RELEASES[name].folder, root / f"ml-{name}.zip"):
            if path.exists():
                return path
    return None


def cache_folder() -> Path:
    """Return the user's cache folder for this package."""
    return Path(pooch.os_cache("autorec_lite"))


def _download(name: str) -> Path:
    archive = f"ml-{name}.zip"
    url = f"{BASE_URL}/{archive}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{RELEASES[name].sha256}", archive, cache_folder()))
    except (OSError, ValueError) as error:
        cause = "wrong checksum" if isinstance(error, ValueError) else type(error).__name__
    raise OSError(  # outside the handler, whose chain of causes runs to hundreds of lines
        f"MovieLens {name} is not on disk and could not be downloaded ({cause}). Get {url} by "
        "hand, and put it in the working folder, or in the one that AUTOREC_DATA names."
    )


def _read(folder: Folder, release: Release) -> Ratings:
    with (folder / release.ratings_file).open("rb") as file:
        frame = pd.read_csv(file, header=None, **LAYOUTS[release.ratings_file])
    frame = frame.set_axis(["user", "item", "rating"], axis="columns")
    films = release.read_films(folder).set_index("item")
    return Ratings.from_frame(frame, films.assign(title=films["title"].map(html.unescape)))
