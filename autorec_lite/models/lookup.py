"""From what a caller names, by id or by title, to items."""

from typing import Any

from autorec_lite.data.ids import UNKNOWN, Indices, UnknownIdError, as_index, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.titles import PARTS, WHOLE_TITLE

LISTED = 5


def look_up(train: Ratings, names: Any, strict: bool = True) -> Indices:
    """An id wins, then a whole title, then a single match. If not `strict`, others are UNKNOWN."""
    asked = as_index(list(names) if isinstance(names, set | frozenset) else names)
    items = find_ids(train.item_ids, asked)
    texts = [name for name in asked[items == UNKNOWN].unique() if isinstance(name, str)]
    if texts and train.titles is not None and (strict or train.has_titles):
        found = {text: _by_title(train, text, strict) for text in texts}
        items[items == UNKNOWN] = [found.get(name, UNKNOWN) for name in asked[items == UNKNOWN]]
    if strict and (unknown := asked[items == UNKNOWN].tolist()):
        hint = train.titles.hint(unknown[0]) if train.titles and unknown[0] in texts else ""
        raise UnknownIdError(f"The training data has no item {_listed(unknown)}.{hint}")
    return items


def known_items(train: Ratings, names: Any, skip_unknown: bool) -> Indices:
    items = look_up(train, names, strict=not skip_unknown)
    if skipped := int((items == UNKNOWN).sum()):
        notice(f"Skipped {skipped:,} unknown item(s) of {len(items):,}.")
    return items


def _by_title(train: Ratings, text: str, strict: bool) -> int:
    assert train.titles
    matches = train.titles.matching(text)
    is_known = find_ids(train.item_ids, matches.index) != UNKNOWN
    if (matches[~is_known] <= WHOLE_TITLE).any() and not (matches[is_known] <= WHOLE_TITLE).any():
        return UNKNOWN  # it is in the sheet, but nobody has clicked it
    matches = matches[is_known]
    # What looks like an id that we do not know must not turn into another item.
    if not train.has_titles and not any(map(str.isalpha, text)):
        return UNKNOWN
    if text.strip().isdecimal() or (not strict and train.item_ids.inferred_type == "string"):
        matches = matches[matches <= WHOLE_TITLE]
    elif not train.has_titles:
        matches = matches[matches < PARTS]
    if matches.empty:
        return UNKNOWN
    if is_whole := matches.iloc[0] <= WHOLE_TITLE:
        matches = matches[matches == matches.iloc[0]]
    named = [f"{title} [id {item}]" for item, title in train.titles.written[matches.index].items()]
    if len(named) > 1:
        raise ValueError(f"{text!r} could be any of {len(named):,} items: {_listed(named)}.")
    if not (is_whole and train.has_titles):
        notice(f"Took {text!r} as its one match, {named[0]}.")
    return int(find_ids(train.item_ids, matches.index)[0])


def _listed(names: list) -> str:
    return ", ".join(map(repr, names[:LISTED])) + (", ..." if len(names) > LISTED else "")
