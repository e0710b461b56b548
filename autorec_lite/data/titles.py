"""Finding a title from the part of it that someone remembers."""

import re
import unicodedata
from difflib import get_close_matches

import pandas as pd


def matching_titles(titles: pd.Series, text: str) -> pd.Index:
    """Return the labels of the titles that contain every word of `text`, the closest first."""
    plain, words = titles.map(_plain), _plain(text).split()
    if not words:
        raise ValueError("Give part of a title to look for.")
    matches = plain.map(lambda title: all(word in title for word in words)).astype(bool)
    if not matches.any():
        openings = plain.str[: len(_plain(text)) + 2]
        close = get_close_matches(_plain(text), openings.unique(), n=3)
        suggestions = [repr(titles[openings == opening].iloc[0]) for opening in close]
        hint = f" Did you mean {' or '.join(suggestions)}?" if close else ""
        raise ValueError(f"No title contains {text!r}.{hint}")
    distances = titles[matches].map(lambda title: _distance(title, words))
    return distances.sort_values(kind="stable").index


def _distance(title: str, words: list[str]) -> int:
    """0: the whole title, as "the matrix" is of "Matrix, The (1999)". 1: whole words. 2: parts."""
    name, whole = set(_plain(re.sub(r"\s\(.*\)", "", title)).split()), set(_plain(title).split())
    if not whole.issuperset(words):
        return 2
    return 0 if name - {"the", "a", "an"} <= set(words) else 1


def _plain(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", "".join(letters)).casefold()))
