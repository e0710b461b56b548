import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autorec_lite as al
from autorec_lite.data import parsing
from autorec_lite.data.layout import SEPARATORS, Layout, Record, find_layout

CELLS = st.sampled_from(
    ["1", "é", "", " ", " 1", "1 ", '"a,b"', ' "a"', '"a" ', '"a\nb"', '""', '"', '12"']
)
ROWS = st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=5)


@settings(max_examples=400)
@given(
    st.lists(ROWS, max_size=3), st.sampled_from(SEPARATORS), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_arrow_sees_the_rows_that_the_csv_module_sees(rows, separator, newline):
    utf8 = newline.join(map(separator.join, ["abc", "123", *rows])).encode()
    layout = Layout(separator, 1, ["a", "b", "c"], [Record(2, 2, ["1", "2", "3"])])
    try:
        expected = list(parsing._fields(parsing.data_rows(utf8, layout), 3))
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)[:10]):
            parsing.parse(utf8, layout, 3, [1, 2])
    else:
        cells = parsing.parse(utf8, layout, 3, [1, 2]).astype("string").fillna("")
        assert cells.map(str.strip).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    "text",
    ["a,b\n1,2\n \n\n,\n3,4", 'a,b\r\n"1",2,\r\n3, 4,\r\n', "a::b\n1::2\n3::4\n", "a b\n1 2\n3 4"],
)
def test_common_files_need_no_evening_out(text, monkeypatch):
    utf8 = text.encode()
    layout = find_layout(utf8, {"user": "a", "item": "b"}, ["user", "item"])
    monkeypatch.delattr(parsing, "data_rows")
    assert parsing.parse(utf8, layout, 2, [0, 1])[0].tolist() == ["1", "3"]


def with_notes(tmp_path, *notes):
    rows = [f"{n},1,3,{note}" for n, note in enumerate(["a"] * 150 + [*notes] + ["a"] * 300, 2)]
    path = tmp_path / "ratings.csv"
    path.write_bytes("\r\n".join(["user,item,rating,note", *rows, ""]).encode())
    return path


def test_an_open_quote_is_found_wherever_a_block_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "BLOCK_BYTES", 3000)
    for length in range(12):  # so that some block ends between a CR and its LF
        with pytest.raises(ValueError, match="Line 152 never ends"):
            al.read_ratings(with_notes(tmp_path, '"' + "x" * length))


def test_a_long_cell_is_read_in_a_ragged_file_too(tmp_path):
    assert len(al.read_ratings(with_notes(tmp_path, "x" * 200_000, "ragged,"))) == 452
    with pytest.raises(ValueError, match=r"Line 152 .* over 1,000,000 characters"):
        al.read_ratings(with_notes(tmp_path, "x" * 1_000_001, "ragged,"))
