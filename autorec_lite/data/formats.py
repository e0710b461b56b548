"""How each public data set lays out its files."""

import csv
import html
import zipfile
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autorec_lite.data.ratings import Ratings

Folder = Path | zipfile.Path


def tabs_and_flags(folder: Folder) -> Ratings:
    """MovieLens 100K, which has a column for each genre."""
    films, names = (_table(folder / name, "|", "latin-1") for name in ("u.item", "u.genre"))
    genres = ["|".join(names[0][flags == 1]) for flags in films.iloc[:, 5:].to_numpy()]
    return _rated(folder / "u.data", films[[0, 1]].assign(genres=genres), sep="\t")


def double_colons(folder: Folder, encoding: str = "utf-8") -> Ratings:
    """MovieLens 1M and 10M, and MovieTweetings, whose ids are IMDb's less their leading zeros."""
    films = _table(folder / "movies.dat", "::", encoding).drop_duplicates(0)
    tags = _table(folder / "tags.dat", "::", encoding) if (folder / "tags.dat").exists() else None
    # pandas' fast parser takes one-character separators, so "::" is read as ":" twice.
    return _rated(folder / "ratings.dat", films, tags, sep=":", usecols=[0, 2, 4, 6])


def commas(folder: Folder) -> Ratings:
    """The later MovieLens sets."""
    with (folder / "movies.csv").open("rb") as file:
        films = pd.read_csv(file, na_filter=False)
    tags = None
    if (folder / "tags.csv").exists():
        with (folder / "tags.csv").open("rb") as file:
            tags = pd.read_csv(file, na_filter=False)
    return _rated(folder / "ratings.csv", films, tags, skiprows=1)


def lastfm(folder: Folder) -> Ratings:
    """An artist who was played at all is a click."""
    plays, artists = (
        _table(folder / name, "\t", header=0) for name in ("user_artists.dat", "artists.dat")
    )
    names = artists.set_index("id")["name"].to_frame("title")
    return Ratings.from_frame(plays, names, user="userID", item="artistID", rating=False)


def citeulike(folder: Folder) -> Ratings:
    """Line n holds a count, and then the articles of user n, or the tags of article n."""
    names = (folder / "tags.dat").read_text(encoding="utf-8").split("\n")
    tags = ["|".join(names[tag] for tag in line[1:]) for line in _lines(folder / "item-tag.dat")]
    saved = dict(enumerate(line[1:] for line in _lines(folder / "users.dat")))
    return _clicked(saved, pd.DataFrame({"tags": tags}))


def gowalla(folder: Folder, part: str) -> Ratings:
    """A line holds a user, and then their places."""
    return _clicked({line[0]: line[1:] for line in _lines(folder / f"{part}.txt")})


def _table(
    path: Folder, separator: str, encoding: str = "utf-8", header: int | None = None
) -> pd.DataFrame:
    text = StringIO(path.read_text(encoding=encoding).replace(separator, "\x1f"))
    return pd.read_csv(
        text, sep="\x1f", header=header, quoting=csv.QUOTE_NONE, keep_default_na=False
    )


def _rated(path: Folder, films: pd.DataFrame, tags: Any = None, **layout: Any) -> Ratings:
    with path.open("rb") as file:
        frame = pd.read_csv(file, header=None, **layout).set_axis(
            ["user", "item", "rating", "timestamp"], axis=1
        )
    films = films.set_axis(["item", "title", "genres"], axis=1).set_index("item")
    if tags is not None:  # a row is a user, a film, a tag and a time
        words = tags.iloc[:, 2].astype(str).str.lower().groupby(tags.iloc[:, 1])
        films["tags"] = words.unique().map("|".join)
    return Ratings.from_frame(frame, films.assign(title=films["title"].map(html.unescape)))


def _lines(path: Folder) -> list[list[int]]:
    return [list(map(int, line.split())) for line in path.read_text().splitlines()]


def _clicked(items_of: dict[int, list[int]], sheet: pd.DataFrame | None = None) -> Ratings:
    users = np.repeat(list(items_of), list(map(len, items_of.values())))
    frame = pd.DataFrame({"user": users, "item": np.fromiter(chain(*items_of.values()), int)})
    return Ratings.from_frame(frame, sheet, rating=False)
