"""Titles, wherever an item's id goes."""

import pandas as pd
import pytest

import autorec_lite as al
from autorec_lite.models.lookup import look_up

TITLES = {
    1: "Toy Story (1995)",
    2: "Toy Story 2 (1999)",
    3: "Matrix, The (1999)",
    4: "My Neighbor Totoro (1988)",
    5: "Hamlet (1948)",
    6: "Hamlet (1996)",
    7: "1984 (1956)",
    8: "3 (2010)",
}


def clicks_on(ids, sheet=None):
    return al.Ratings.from_frame(pd.DataFrame({"user": 1, "item": ids}), sheet, rating=False)


FILMS = clicks_on(list(TITLES), pd.DataFrame({"title": TITLES}))


@pytest.mark.parametrize(
    ("name", "item"),
    [("3", 3), ("toy story", 1), ("The Matrix", 3), ("totoro", 4), ("hamlet 1996", 6), ("1984", 7)],
)
def test_an_id_wins_then_a_whole_title_then_a_single_match(name, item, notices):
    assert FILMS.item_ids[look_up(FILMS, [name, 2])].tolist() == [item, 2]
    assert len(notices()) == (name == "totoro")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hamlet", r"any of 2 items: 'Hamlet \(1948\) \[id 5\]', 'Hamlet \(1996"),
        ("toy", "any of 2"),
        ("1988", "no item '1988'"),
        ("toy storie", "Did you mean 'Toy Story"),
        ("?", "no item"),
    ],
)
def test_otherwise_the_error_lists_the_candidates(name, message):
    with pytest.raises(ValueError, match=message):
        look_up(FILMS, [name])


def test_an_unknown_id_does_not_turn_into_a_longer_one():
    shop = clicks_on(["A123", "Green tea"])
    assert look_up(shop, ["green TEA"]).tolist() == [1]
    assert look_up(shop, ["A12", "tea"], strict=False).tolist() == [-1, -1]
    with pytest.raises(ValueError, match="no item 'A12'"):
        look_up(shop, ["A12"])


def test_an_item_with_no_clicks_does_not_turn_into_its_sequel():
    sequel = clicks_on([2, 3], FILMS.sheet)
    assert look_up(sequel, ["Toy Story", "story"], strict=False).tolist() == [-1, 0]
    assert sequel.find_items("toy")["item"].tolist() == [2]


def test_ids_that_stand_in_for_titles_are_never_changed_in_silence(notices):
    shop = clicks_on(["A-100", "C++ Primer", "aB3x"])
    assert look_up(shop, ["Ab3X"]).tolist() == [2]
    assert len(notices()) == 1
    with pytest.raises(ValueError, match="no item '100', 'C# Primer'"):
        look_up(shop, ["100", "C# Primer"])
