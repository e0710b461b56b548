"""Whatever the reader guesses or drops, it says; and each remedy that it names works."""

import re

import numpy as np
import pandas as pd
import pyarrow
import pytest
from pyarrow import parquet

import autorec_lite as al

SHOP = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,CustomerID
9001,70001A,MUG,2,2021-03-01 09:00:00,501.0
9002,70002,RUG,3,2021-03-01 10:00:00,
9003,70001A,MUG,6,2021-03-02 11:00:00,502.0
9004,70003,JUG, LARGE,1,2021-03-02 11:00:00,502.0
"""


def rows(ratings):
    return ratings.to_frame().to_numpy(dtype=object).tolist()


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,rating,timestamp",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "userID,artistID,score,rating_count",
        "CustomerID,StockCode,Stars,Average Rating",
    ],
)
def test_a_clean_file_with_a_usual_header_is_read_quietly(read, notices, header):
    assert rows(read(f"{header}\n1,2,3,4\n")) == [[1, 2, 3]]
    assert not notices()


def test_a_file_with_no_header_says_what_was_taken_for_what(read, notices):
    read("P1,U7,5.0\nP1,U8,4.0\nP2,U9,2.0\n")
    assert "user 'P1', item 'U7', rating '5.0' and so on, for 2 users and 3 items" in notices()[0]
    german = "Kunde;Artikel\nann;Heat\n"
    read(german)
    assert "user 'Kunde', item 'Artikel'" in notices()[0]
    assert rows(read(german, user="Kunde", item="Artikel")) == [["ann", "Heat", 1]]


def test_the_call_that_a_pivot_table_is_shown_reads_it(read):
    with pytest.raises(ValueError, match="melt") as refusal:
        read("user,101,102\nann,4,\nbob,3,5\n")
    frame = pd.DataFrame({"user": ["ann", "bob"], "101": [4, 3], "102": [None, 5]})
    call = re.search(r"Ratings\.from_frame\(.*\)", str(refusal.value))[0]
    ratings = eval(call, {"Ratings": al.Ratings, "frame": frame})
    assert rows(ratings) == [["ann", "101", 4], ["bob", "101", 3], ["bob", "102", 5]]


def test_bad_rows_are_counted_and_can_be_skipped(read, notices):
    with pytest.raises(ValueError, match=r"Line 3 has no user\. 2 of 4 rows .* skip_bad_rows=True"):
        read(SHOP)
    assert rows(read(SHOP, skip_bad_rows=True)) == [[501, "70001A", 1], [502, "70001A", 1]]
    assert "2 of 4 rows were skipped" in notices()[0]


def test_a_skipped_row_does_not_turn_the_ids_into_text(read):
    assert rows(read("user,item,rating\n1,2,3\nTotal,all,-\n", skip_bad_rows=True)) == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("columns", "later", "earlier"),
    [
        ("date,time", "2024-06-01,08:00:00", "2020-01-01,23:00:00"),
        ("date,time", "2024-06-01,23:00:00", "2024-06-01,08:00:00"),
        ("Order Date,Order Time", "13/06/2024,9:00 PM", "13/06/2024,10:00 AM"),
        (
            "timestamp",
            "Mon Jan 01 2024 10:00:00 GMT-0500 (EST)",
            "Mon Jan 01 2024 12:00:00 GMT+0000",
        ),
        (
            "release_date,watch_time,watched_at",
            "1999-01-01,5,2024-06-01",
            "1999-01-01,9,2020-01-01",
        ),
        *(
            (name, "2024-06-01", "2020-01-01")
            for name in ("review_date", "event_time", "Date Rated")
        ),
    ],
)
def test_the_latest_rating_is_found_however_times_are_given(read, notices, columns, later, earlier):
    for lines in ((f"5,{later}", f"1,{earlier}"), (f"1,{earlier}", f"5,{later}")):
        assert read("user,item,rating,{}\n1,2,{}\n1,2,{}\n".format(columns, *lines)).values == [5]
        assert "latest" in notices()[0]


def test_with_no_times_the_notice_says_that_the_last_row_was_kept(read, notices):
    assert read("user,item,rating\n1,2,5\n1,2,1\n").values == [1]
    assert "last row" in notices()[0]


def test_ids_are_neither_split_nor_invented_unseen(read, notices):
    assert read("user,item,rating\n7,1,5\n7.0,2,3\n8.0,2,2\n").user_ids.tolist() == [7, 8]
    assert "1 user id(s), such as '7.0'" in notices()[0]
    read("user,item,rating\n7,1,5\n8,2,3\nguest,2,2\n")
    assert "except ['guest']" in notices()[0]
    frame = pd.DataFrame({"user": np.float32([1e6, 7]), "item": 1, "rating": 3})
    assert read(frame.to_parquet()).user_ids.tolist() == [7, 10**6]
    with pytest.raises(ValueError, match="stored as float32"):
        read(frame.assign(user=np.float32([123456789, 7])).to_parquet())


def test_a_date_beside_a_title_is_no_genre(read, tmp_path):
    (tmp_path / "u.item").write_text("1|Paper Moons (1991)|04-Mar-1991||http://example.org/1|0|1\n")
    catalogue = read("user,item,rating\n1,1,3\n", titles=tmp_path / "u.item").catalogue
    assert catalogue.to_dict("list") == {"title": ["Paper Moons (1991)"]}


def test_json_and_workbooks(read, tmp_path):
    frame = pd.DataFrame(
        {"user_id": ["007", "7"], "item_id": 3, "rating": [4.5, 0], "text": "a, b"}
    )
    frame.to_excel(tmp_path / "ratings.xlsx", startrow=2)
    expected = [["007", 3, 4.5], ["7", 3, 0]]
    assert rows(al.read_ratings(tmp_path / "ratings.xlsx")) == expected
    for lines in (True, False):
        assert rows(read(frame.to_json(orient="records", lines=lines), "reviews.jsonl")) == expected
    with pytest.raises(ValueError, match="damaged"):
        read((tmp_path / "ratings.xlsx").read_bytes()[:200], "ratings.xlsx")


def test_long_ids_stay_exact_beside_a_missing_one_or_a_broken_line(read):
    long = 2**60 + 1
    frame = pd.DataFrame({"user": pd.array([long, None]), "item": 1, "rating": 3})
    lines = f'{{"user": {long}, "item": 1, "rating": 3}}\n{{"user": "cut'
    for contents in (frame.assign(tags=[[1], []]).to_parquet(), lines):
        with pytest.raises(ValueError, match="Row 2 has no user"):
            read(contents)
        assert list(map(str, read(contents, skip_bad_rows=True).user_ids)) == [str(long)]
    with pytest.raises(ValueError, match="hold lists"):
        read('{"user": 1, "item": [1, 2]}')


def test_an_artist_is_the_item_only_where_there_is_no_song(read):
    assert rows(read("user_id,title,artist,rating\n1,Help,X,5\n")) == [[1, "Help", 5]]
    assert rows(read("user_id,artist_id,track,rating\n1,7,Help,5\n")) == [[1, "Help", 5]]


def test_thousands_of_columns(read):
    extra = range(4000)
    lines = [
        ["user", "item", "rating", *(f"c{at}" for at in extra)],
        [1, 2, 3, *extra],
        [""] * 4003,
    ]
    assert rows(read("\n".join(",".join(map(str, line)) for line in lines))) == [[1, 2, 3]]


def test_a_small_parquet_file_that_unpacks_to_5_gb_is_refused(tmp_path):
    users = pyarrow.DictionaryArray.from_arrays(np.zeros(500_000, np.int32), ["x" * 10_000])
    table = pyarrow.table({"user": users, "item": np.ones(len(users), int)})
    parquet.write_table(table, tmp_path / "small.parquet", store_schema=False)
    with pytest.raises(ValueError, match="size limit of 3 GB"):
        al.read_ratings(tmp_path / "small.parquet")
