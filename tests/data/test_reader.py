import csv
import gzip
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al
from autorec_lite.data.reading import opening

EXPECTED = [[1, "007", 4.5], [1, "7", 0], [2, "NA", -2]]
SAVED_AS = {
    "plain": "user,item,rating\n1,007,4.5\n1,7,0\n2,NA,-2\n",
    "no header": "1,007,4.5\n1,7,0\n2,NA,-2",
    "tabs and times": "1\t007\t4.5\t881250949\n1\t7\t0\t881250949\n2\tNA\t-2\t881250949\n",
    "double colons": "1::007::4.5::9\n1::7::0::9\n2::NA::-2::9\n",
    "aligned spaces": " 1  007  4.5\n 1    7    0\n 2   NA   -2 \n",
    "Excel": "\ufeffsep=;\r\nUser ID;Movie ID;Stars\r\n1;007;4,5\r\n;;\r\n1;7;0\r\n2;NA;-2\r\n",
    "semicolons, no header": "1;007;4,5\n1;7;0\n2;NA;-2\n",
    "pandas index": ",rating,itemId,userId\n0,4.5,007,1.0\n1,0,7,1.0\n2,-2,NA,2.0\n",
    "title": "Ratings, May\nExported:,2024\n\nUSER ,ITEM ,RATING \n1,007,4.5\n  \n1,7,0\n2,NA,−2\n",
    "quote": '"user", "note", "item", "rating"\r1, "a, b\rc", 007, "4,5"\r1, , 7, 0\r2, , NA, -2\r',
    "trailing separators": "user,item,rating,\n1,007,4.5,\n1,7,0,\n2,NA,-2,\n,,,\n",
    "commented header": "# user item rating\n1 007 4.5\n1 7 0\n2 NA -2\n",
    "R": '"user" "item" "rating"\n"1" 1 "007" 4.5\n"2" 1 "7" 0\n"3" 2 "NA" -2\n',
    "id and title": "user,title,movie_id,rating\n1,A,007,4.5\n1,B,7,0\n2,C,NA,-2\n",
}
HEADER = "user,item,rating\n"
MANY = "".join(f"{n},1,3\n" for n in range(1, 200))
REFUSED = {
    "": "empty",
    HEADER: "no rows",
    HEADER + "1,2,3\n\n1,3,good\n": "Line 4: the rating 'good'",
    HEADER + "1,2,3\n1,3,\n": "Line 3 has no rating",
    HEADER + "1,2,3\nTotal,,3\n": "Line 3 has no item",
    HEADER + "1,2,inf\n": "Line 2: the rating 'inf'",
    HEADER + "1,2,4,5\n": "Line 2 has 4 field",
    HEADER + MANY + "1,2,4,5\n": "Line 201 has 4 field",
    HEADER + MANY + "1,2,4,5,6,7\n": "Line 201 has 6 field",
    HEADER + MANY + "1,2\n": "Line 201 has 2 field",
    HEADER + '1,"a,3\n2,b,4\n': "Line 2 .* stray quote",
    HEADER + '1,"a,3\n2,b",4\n': "Line 2 never .* stray quote",
    "user,item,rating,note\n" + MANY.replace("\n", ",\n") + '1,2,3,"a\n2,3,4,b\n': "Line 201 never",
    HEADER + '1,2,"1,234"\n': "Line 2: .* decimal or a thousands",
    HEADER + '1,2,"4,5"\n1,3,3.5\n': "Line 3: .* decimal mark",
    HEADER + "1.23457E+11,2,3\n": "Line 2: .* rounded by a spreadsheet",
    HEADER + "1,a\0,3\n": "Line 2 has a NUL",
    "1,2,3\n" + HEADER + "1,3,3\n": "Line 1 looks like data",
    "user,item\n1,2\nuser,item\n1,3\n": "Line 3 is a second header",
    "who,what,how\n1,2,3\n": "no column for the user",
    "user,item,grade\n1,2,3\n": "Is the column 'grade' a rating",
    "user,item,score,stars\n1,2,3,4\n": "could be the rating",
    "user,item,mark\n1,2,5\n1,3,NA\n1,4,1\n": "Is the column 'mark' a rating",
    "user,item,ok\n1,2,True\n1,3,False\n": "Is the column 'ok' a rating",
    "user,item,Review Rating\n1,2,5/5\n": "Is the column 'Review Rating' a rating",
    "0,1,2\n11,10,5\n": "column numbers",
    "0,11,100\n1,11,101\n2,12,100\n": "row or column numbers",
    "1,2,978300760\n": "look like timestamps",
    "user_id,movie_id,user_rating,rating\n1,21,1,4.2\n": "'user_rating', 'rating'.* rating=",
    "user,item,my_score,score\n1,21,1,4.2\n": "'my_score', 'score'.* could be the rating",
    "user,101,102,103\nann,4,2,5\nbob,3,3,4\n": "no column for the item.*from_frame.*melt",
    ",101,102\nann,4,2\nbob,3,3\n": "no column for the user.*from_frame.*melt",
    HEADER + "1.23457e+18,2,3\n": "Line 2: .* rounded",
    HEADER + "1,2,3\nNULL,2,3\n\\N,2,3\n#DIV/0!,2,3\n": "Line 3: the user 'NULL'.* 3 of 4 rows",
    "user,item,rating,seen_date,paid_date\n1,2,3,2020-01-01,2020-01-02\n1,2,4,,\n": "timestamp=",
    "user,item,rating,date\n1,2,3,2020-01-01\n1,2,4,soon\n": "Line 3 .* timestamp=False",
    HEADER + "1,10,4,5\n2,11,3,5\n3,10,2,0\n": "Line 2 has 4 field.* 3 of 3",
    "0,1,2,3\n1,1,3,3\n2,2,2,3\n": "several orders",
}


def rows(ratings):
    return ratings.to_frame().to_numpy(dtype=object).tolist()


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_ratings(read, form):
    assert rows(read(SAVED_AS[form])) == EXPECTED


@pytest.mark.parametrize("contents", REFUSED, ids=REFUSED.values())
def test_a_bad_or_ambiguous_file_gets_the_line_and_the_cause(read, contents):
    with pytest.raises(ValueError, match=rf"ratings\.csv: .*{REFUSED[contents]}"):
        read(contents)


@given(
    st.dictionaries(
        st.tuples(st.integers(-5, 10**12), st.text("ab7é,;|\"' :", min_size=1).map("x{}x".format)),
        st.integers(-40, 40).map(lambda quarters: quarters / 4),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_whatever_pandas_writes_is_read_back(read, table, separator, quoting, index):
    written = [[*pair, value] for pair, value in table.items()]
    frame = pd.DataFrame(written, columns=["user", "item", "rating"])
    assert rows(read(frame.to_csv(sep=separator, quoting=quoting, index=index))) == sorted(written)


def test_archives_and_parquet(read, tmp_path):
    plain = SAVED_AS["plain"].encode()
    assert rows(read(gzip.compress(plain), "ratings.csv.gz")) == EXPECTED
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name in ("x/ratings.csv", "__MACOSX/x/._ratings.csv", "x/movies.csv"):
            archive.writestr(name, plain if name == "x/ratings.csv" else b"")
    assert rows(al.read_ratings(tmp_path / "export.zip")) == EXPECTED
    frame = pd.DataFrame(EXPECTED, columns=["UserID", "item", "Rating"], index=[5, 3, 9])
    assert rows(read(frame.to_parquet(), "ratings.parquet")) == EXPECTED
    for name, data in (("a.gz", gzip.compress(plain)), ("a.parquet", frame.to_parquet())):
        with pytest.raises(ValueError, match="damaged"):
            read(data[:30], name)


def test_the_caller_can_name_columns_and_resolve_ambiguity(read):
    assert rows(read("who,what,how\n1,2,3\n", user="who", item="what", rating="how")) == [[1, 2, 3]]
    assert rows(read("9,3,2,1,0\n", user=3, item=2, rating=1)) == [[1, 2, 3]]
    assert rows(read("user;item;rating\n1;2;1.234\n", decimal=",")) == [[1, 2, 1234]]


@pytest.mark.filterwarnings("ignore:.*rows are clicks")
def test_a_separator_inside_a_value_does_not_mislead(read):
    assert (
        rows(read("1,shop::2,4\n")) == rows(read(HEADER + "1,shop::2,4\n")) == [[1, "shop::2", 4]]
    )
    assert rows(read("1 2 4,5\n")) == [[1, 2, 4.5]]
    assert rows(read("ann,Toy Story 2\n")) == [["ann", "Toy Story 2", 1]]
    assert rows(read("ann tea 4\n")) == [["ann", "tea", 4]]


def test_giving_some_positions_does_not_lose_the_ratings(read):
    with pytest.raises(ValueError, match="Is the column 'column 2' a rating"):
        read("10,1,5\n11,1,1\n", user=1, item=0)


def test_words_that_could_name_columns_do_not_make_a_header(read):
    assert rows(read("ann,Time,5\n")) == [["ann", "Time", 5]]
    with pytest.warns(UserWarning, match="taken as a title"):
        assert rows(read("User movie ratings\n1,2,3\n1,3,4\n")) == [[1, 2, 3], [1, 3, 4]]


@pytest.mark.filterwarnings("ignore:.*rows are clicks")
def test_rows_with_no_rating_are_clicks(read):
    assert rows(read("user,item,timestamp\n1,2,978300760\n")) == [[1, 2, 1]]
    assert rows(read("ann,tea\nbob,tea\n")) == [["ann", "tea", 1], ["bob", "tea", 1]]
    assert rows(read("user,item,price\n1,2,9.5\n", rating=False)) == [[1, 2, 1]]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("1000000000", "999999999"),
        ("2024-02-01T00:30:00Z", "2024-02-01T01:00:00+02:00"),
        ("02/03/2024", "31/01/2024"),
        ("2/1/2024 9:00 AM", "1/31/2024 9:00 PM"),
        ("01.03.2024", "02.02.2024"),
        ("2024/03/01", "2024/02/02"),
        ("1 Apr 2024", '"March 3, 2024"'),
        ("02012024", "25032023"),
        ("20240102", "20230325"),
        ("05/06/2024", "01/02/2024"),
    ],
)
def test_a_repeated_pair_keeps_its_latest_rating(read, later, earlier):
    with pytest.warns(UserWarning, match="1 row"):
        ratings = read(f"user,item,rating,date\n1,2,5,{later}\n1,2,4,{earlier}\n")
    assert rows(ratings) == [[1, 2, 5]]


@pytest.mark.filterwarnings("ignore:.*repeat a")
def test_dates_whose_order_is_in_doubt_are_refused(read):
    contents = "user,item,rating,date\n1,2,5,01/02/2024\n1,2,4,02/01/2024\n"
    with pytest.raises(ValueError, match=r"Line 2 .* day_first"):
        read(contents)
    assert [rows(read(contents, day_first=first))[0][2] for first in (True, False)] == [5, 4]


def test_text_is_utf8_unless_an_encoding_is_given(read):
    contents = HEADER + "1,é,3\n"
    with pytest.raises(ValueError, match="Line 2 is not utf-8"):
        read(contents.encode("cp1252"))
    for encoding in ("cp1252", "utf-16"):
        assert rows(read(contents.encode(encoding), encoding=encoding)) == [[1, "é", 3]]


@pytest.mark.parametrize(
    "titles",
    [
        'id,Title\n007,"Léon: A, B"\n7,NA\n8,Unrated\n',
        "007::Léon: A, B::Crime\n7::NA::Drama\n",
        "\ufeffname;movieId\r\nLéon: A, B;007\r\nNA;7\r\n",
    ],
)
def test_titles_come_from_a_second_file(read, tmp_path, titles):
    (tmp_path / "titles.csv").write_bytes(titles.encode())
    ratings = read(SAVED_AS["plain"], titles=tmp_path / "titles.csv")
    assert ratings.catalogue["title"].dropna().to_dict() == {"007": "Léon: A, B", "7": "NA"}


def test_files_past_the_limits_are_refused_unread(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(opening.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="size limit of 3 GB"):
        al.read_ratings(tmp_path / "huge.csv")
    monkeypatch.setattr(opening, "MAX_BYTES", 5000)
    with zipfile.ZipFile(tmp_path / "small.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.csv", "1,2,3\n" * 1000)
    with pytest.raises(ValueError, match="size limit"):
        al.read_ratings(tmp_path / "small.zip")
    with pytest.raises(ValueError, match="size limit"):
        read(gzip.compress(b"1,2,3\n" * 1000), "ratings.gz")
    monkeypatch.setattr(opening, "MAX_ROWS", 2)
    with pytest.raises(ValueError, match="size limit of 2 rows"):
        read(SAVED_AS["plain"])
