"""Which column of a file plays which role. Where two could, we ask."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

Choice = str | int | bool | None  # a name, a position from 0, False for "none", None for "find it"
Choices = Mapping[str, Choice]  # a header names the first two roles
Sample = Sequence[Sequence[str]]  # the first cells of each column

_USERS = "user|customer|member|visitor|reviewer|account|client|reader|viewer|person|profile"
_ITEMS = "item|movie|film|product|book|song|track|article|game|anime|business|sku|isbn|asin"
_ITEM_IDS = ["itemid", "item", f"({_ITEMS})id|id({_ITEMS})|iid", _ITEMS]
_LAST_RESORTS = [f"({_ITEMS}|stock)code", "artistid", "artist"]
# For each role, patterns of names from the most telling to the least.
USUAL_NAMES = {
    "user": ["userid", "user", f"({_USERS})id|id({_USERS})|uid", f"{_USERS}|username"],
    "item": [*_ITEM_IDS, "(movie)?title", *_LAST_RESORTS],
    "rating": ["ratings?", "score|stars|rate|overall|(star|book|user)rating"],
    "timestamp": ["timestamp", "unixreviewtime", "time|date|datetime|ts"],
    "id": [*_ITEM_IDS, "id", *_LAST_RESORTS],
    "title": ["title", "(movie|book)title|(product|item)?name"],
    "genres": ["genres?"],
}
OPINION = "rating|score|star(?!t)|^grade$"
NO_OPINION = "^$|avg|average|count|^num|total|date|time|(id|no|code)$|index|unnamed|quantity|price"
EVENT_TIME = (
    "(?!.*(release|birth|publi|regist|signup|account|(id|ms|secs?|seconds)$))"
    ".*(date|time|edat$|edon$|^when|^day$)"
)
MOMENT = r"\d{8}|\d[-/.]\d+[-/.]\d|[A-Za-z]{3}.*\d{4}"
OTHER = "+"  # before the name of a column that plays no role
AS_CLICKS = "or pass rating=False (--clicks) to read the rows as clicks"
OTHER_SHAPES = (
    "For other shapes, use pandas. With a column per item: Ratings.from_frame(frame.melt("
    "frame.columns[0]).dropna(), user=frame.columns[0], item='variable', rating='value')."
)


def find_roles(names: Sequence[str], sample: Sample, choices: Choices) -> dict[str, list[int]]:
    """Return the position of each role's column. Only a timestamp may have several."""
    roles = _by_name(names, choices)
    for role, choice in choices.items():
        if role not in roles and (role in ("user", "item", "id") or is_given(choice)):
            wanted = f"for the {role}" if choice is None else repr(choice)
            raise ValueError(f"Found no column {wanted} among {names[:12]}. {_how_to(role)}")
    taken = {at for found in roles.values() for at in found}
    free = {at: _simplify(name) for at, name in enumerate(names) if at not in taken}
    if choices.get("rating", False) is None:
        roles["rating"] = _opinions(names, sample, roles.get("rating", []), free)
    if choices.get("timestamp", False) is None and "timestamp" not in map(_simplify, names):
        named = roles.get("timestamp", []) + [at for at in free if re.match(EVENT_TIME, free[at])]
        moments = [at for at in named if _mostly(MOMENT, sample[at])]  # no duration, and no clock
        roles["timestamp"] = moments or roles.get("timestamp", [])
    if (dates := roles.get("timestamp")) and not _mostly(r":|\d{9}", sample[dates[0]]):
        partners = ("time", _simplify(names[dates[0]]).replace("date", "time"))
        clocks = (at for at, name in enumerate(names) if _simplify(name) in partners)
        roles["clock"] = [at for at in clocks if _mostly(r"^\d\d?:\d\d", sample[at])][:1]
    roles = {role: found for role, found in roles.items() if found}
    for role in roles.keys() - {"timestamp"}:
        require_one([names[at] for at in roles[role]], role)
    if len({found[0] for found in roles.values()}) < len(roles):
        raise ValueError("One column cannot play two roles.")
    if "id" in choices:  # an item sheet keeps its other columns too
        for at in (at for at in free if not re.fullmatch(r"|unnamed\d*|index(level\d)?", free[at])):
            roles[OTHER + names[at] + f" {at}" * (names[at] in names[:at])] = [at]
    return roles


def roles_in_order(sample: Sample, choices: Choices) -> dict[str, list[int]]:
    """With no header and no positions given, the columns come in the order of `choices`."""
    lines = [list(sample[0]), [column[0] for column in sample]]
    numbered = any(len(line) > 2 and line == list(map(str, range(len(line)))) for line in lines)
    if "rating" in choices and (numbered or len(sample) > len(choices)):
        raise ValueError(
            f"There is no header, and these {len(sample)} columns could be in several orders, or "
            f"hold row or column numbers. {_how_to('user')}"
        )
    roles = [role for role, choice in choices.items() if choice is None][: len(sample)]
    if roles[-1] == "genres" and _mostly(r"\d|://", sample[2]):  # a date, a price or a link
        roles.pop()
    found = {role: [at] for at, role in enumerate(roles)}
    if choices.get("rating") is False and "timestamp" in found:  # the third may be a rating
        del found["timestamp"]
        found |= {"timestamp": [len(sample) - 1]} if _mostly(MOMENT, sample[-1]) else {}
    return found


def is_header(cells: Sequence[str], choices: Choices) -> bool:
    named = {role: choice for role, choice in choices.items() if not isinstance(choice, int)}
    found = _by_name(cells, named)
    return bool(found) and all(role in found or role not in named for role in list(choices)[:2])


def is_usual_name(name: str, *roles: str) -> bool:
    """Whether a column of this name would be given one of these roles, or any."""
    patterns = (pattern for role in roles or USUAL_NAMES for pattern in USUAL_NAMES[role])
    return re.fullmatch("|".join(patterns), _simplify(name)) is not None


def is_given(choice: Choice) -> bool:
    return choice is not None and choice is not False


def looks_numeric(text: str) -> bool:
    return re.fullmatch(r"(?i)[-+]?[\d.,]*\d(e[-+]?\d+)?|true|false", text) is not None


def require_one(names: Sequence[str], role: str) -> None:
    if len(names) > 1:
        raise ValueError(f"Any of the columns {names[:12]} could be the {role}. {_how_to(role)}")


def _how_to(role: str) -> str:
    if role in ("id", "title", "genres"):
        return "Give the titles file the header id,title, or see Ratings.from_frame."
    advice = f"Give the column's name, or position from 0, as {role}= (--{role}-column)."
    return f"{advice} {OTHER_SHAPES}" if role in ("user", "item") else advice


def _by_name(names: Sequence[str], choices: Choices) -> dict[str, list[int]]:
    free, roles = dict(enumerate(map(_simplify, names))), {}
    for role, choice in sorted(choices.items(), key=lambda pair: pair[1] is None):
        if isinstance(choice, int):
            matches = [[choice] if choice is not False and 0 <= choice < len(names) else []]
        else:
            patterns = map(re.compile, USUAL_NAMES[role] if choice is None else [_simplify(choice)])
            matches = [[at for at in free if usual.fullmatch(free[at])] for usual in patterns]
        if found := next(filter(None, matches), None):
            roles[role] = found
            free = {at: free[at] for at in sorted(free.keys() - found)}
    return roles


def _opinions(names: Sequence[str], sample: Sample, usual: list[int], free: dict) -> list[int]:
    """The columns that could be the rating: one of a usual name, and any that rival it."""
    others = [at for at, name in free.items() if not re.search(NO_OPINION, name)]
    numeric = [at for at in others if _mostly(r"(?i)^([-+\d.,e]*\d|true|false)$", sample[at])]
    if usual:
        return sorted(usual + [at for at in numeric if re.search(OPINION, free[at])])
    for at in [at for at in others if re.search(f"{OPINION}|like", free[at])] + numeric:
        if not is_usual_name(name := names[at]):
            advice = f"Give it as rating= (--rating-column), {AS_CLICKS}."
            raise ValueError(f"Is the column {name!r} a rating? {advice}")
    return []


def _mostly(pattern: str, cells: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(re.compile(pattern).search, cells))) > sum(map(bool, cells))


@lru_cache(2**16)
def _simplify(name: str) -> str:
    """Make "User ID", "userId" and RecBole's "user_id:token" the same."""
    return re.sub(r":(token|float)\w*$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
