"""Finding an item from the part of its title that someone remembers."""

import re
import unicodedata
from difflib import get_close_matches

import pandas as pd

WHOLE_TITLE, WHOLE_WORDS, PARTS = range(3)


class Titles:
    """`written` has the titles by item id, in the order that breaks ties."""

    def __init__(self, written: pd.Series) -> None:
        self.written, self.plain = written, written.map(_plain).astype("string")

    def matching(self, text: str) -> pd.Series:
        """Return how close each title is that contains every word of `text`, the closest first."""
        found, words = self.plain, _plain(text).split()
        for word in words:
            found = found[found.str.contains(word, regex=False)]
        titles = self.written.loc[found.index if words else []]
        return titles.map(lambda title: _distance(title, text, words)).sort_values(kind="stable")

    def hint(self, text: str) -> str:
        """Suggest titles that come close to a text that matches none."""
        openings = self.plain.str[: len(_plain(text)) + 2]
        close = get_close_matches(_plain(text), openings.unique(), n=3)
        suggestions = [repr(self.written[openings == opening].iloc[0]) for opening in close]
        return f" Did you mean {' or '.join(suggestions)}?" if close else ""


def _distance(title: str, text: str, words: list[str]) -> int:
    """The whole title of "Matrix, The (1999)" is "the matrix". The very same text is closer yet."""
    name, whole = set(_plain(re.sub(r"\s\(.*\)", "", title)).split()), set(_plain(title).split())
    if not whole.issuperset(words):
        return PARTS
    if title == text:
        return WHOLE_TITLE - 1
    return WHOLE_TITLE if name - {"the", "a", "an"} <= set(words) else WHOLE_WORDS


def _plain(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"\w+[#+]*", re.sub("['’]", "", "".join(letters)).casefold()))
