"""Which column of a file plays which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

Choice = str | int | bool | None  # a name, a position from 0, False for "none", None for "find it"
Choices = Mapping[str, Choice]

_USERS = "user customer member visitor reviewer account client reader viewer person profile"
_ITEMS = "item movie film product book song track article game anime business sku isbn asin"
_TIMES = "timestamp time date datetime ratedat createdat updatedat unixreviewtime reviewtime ts"


def _ids(nouns: str) -> list[str]:
    return [spelling for noun in nouns.split() for spelling in (f"{noun}id", f"id{noun}")]


# For each role, groups of names from the most telling to the least.
USUAL_NAMES = {
    "user": [["userid"], ["user"], [*_ids(_USERS), "uid"], [*_USERS.split(), "username"]],
    "item": [["itemid"], ["item"], [*_ids(_ITEMS), "iid"], _ITEMS.split(), ["title", "movietitle"]],
    "rating": [
        ["rating", "ratings"],
        ["score", "stars", "starrating", "rate", "overall", "bookrating", "userrating"],
    ],
    "timestamp": [[name] for name in _TIMES.split()],
    "title": [["title"], ["movietitle", "booktitle", "name", "productname", "itemname"]],
    "genres": [["genres", "genre"]],
}
USUAL_NAMES["titled item"] = [*USUAL_NAMES["item"][:-1], ["id"]]


def match_header(header: Sequence[str], choices: Choices) -> dict[str, int]:
    """Return the position of each role that the caller names, or that has a usual name."""
    names = [simplify(name) for name in header]
    found = {}
    for role, choice in sorted(choices.items(), key=lambda pair: pair[1] is None):
        if isinstance(choice, int):
            if choice is not False and 0 <= choice < len(header):
                found[role] = choice
            continue
        for group in USUAL_NAMES[role] if choice is None else [[simplify(choice)]]:
            free = [
                at for at, name in enumerate(names) if name in group and at not in found.values()
            ]
            if len(free) > 1:
                rivals = [header[at] for at in free]
                raise ValueError(f"Any of the columns {rivals} could be the {role}. Name one.")
            if free:
                found[role] = free[0]
                break
    return found


def is_usual_name(name: str) -> bool:
    """Whether a column with this name would be given some role."""
    return any(simplify(name) in group for groups in USUAL_NAMES.values() for group in groups)


def simplify(name: str) -> str:
    """Make "User ID", "user_id" and "userId" the same."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())
