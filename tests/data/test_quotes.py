"""Rows are those that the csv module sees, and a stray quote never swallows any unseen."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autorec_lite.data.reading import parsing

CELLS = st.sampled_from(["1", "é", "", " ", "1 ", '"a,b"', ' "a"', '"a" ', '"a\nb"', '""', '12"'])
SEPARATORS = st.sampled_from(",;\t")


@settings(max_examples=150)
@given(st.lists(st.lists(CELLS, max_size=4), min_size=1, max_size=4), SEPARATORS)
def test_the_parser_agrees_with_the_csv_module_on_cells_and_lines(rows, separator):
    text = "".join(separator.join(row) + "\n" for row in rows)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    expected = {reader.line_num: [cell.strip() for cell in row] for row in reader}  # noqa: B035
    ours = {
        last: [cell.strip() for cell in cells]
        for frame in parsing.parse(text.encode(), separator, 3)
        for *cells, last in frame.to_numpy(object)
    }
    assert ours == {line: cells for line, cells in expected.items() if any(cells)}


def reviews(notes, separator=","):
    rows = [("user", "item", "rating", "review"), *((n, 7, 3, t) for n, t in enumerate(notes))]
    return "".join(separator.join(map(str, row)) + "\r\n" for row in rows)


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(['"Great', 'so "good', '6"', '"', "ok", "ok"]), min_size=2), SEPARATORS
)
def test_a_row_with_a_stray_quote_is_counted_and_costs_no_other(read, notes, separator):
    text = reviews(["fine", *notes], separator)
    good = [0] + [n for n, note in enumerate(notes, 1) if not note.startswith('"')]
    assert read(text, skip_bad_rows=True).user_ids.tolist() == good
    if n_bad := len(notes) + 1 - len(good):
        with pytest.raises(ValueError, match=f"stray quote. {n_bad} of {len(notes) + 1} rows"):
            read(text)


@given(st.lists(st.text('ab ,;\t\n"', max_size=30), min_size=1, max_size=8), SEPARATORS)
def test_a_review_that_really_spans_lines_is_read(read, notes, separator):
    quoted = ['"{}"'.format(note.replace('"', '""')) for note in notes]
    assert len(read(reviews(quoted, separator))) == len(notes)


@pytest.mark.parametrize(
    "rows",
    ['1,1,5,"Great.\nLoved it.\nReally\n2,2,4,"fine"\n', '1,1,5,"great\n2,2,4\n3,3,3\n4,4,2,12"\n'],
)
def test_a_stray_quote_is_found_among_long_reviews_or_short_rows(read, rows):
    with pytest.raises(ValueError, match="Line 2 never ends"):
        read(f"user,item,rating,review\n{rows}5,5,1,x\n")


def test_commas_in_a_long_review_do_not_make_a_row(read):
    assert len(read('user,item,review\nann,up,ok\nbob,her,"Good\nfunny, sad, long"\ncy,it,ok')) == 3


def test_a_stray_quote_in_a_titles_file_is_refused(read, tmp_path):
    (tmp_path / "titles.csv").write_text('id,title\n7,"Heat\n8,Up\n9,The "Thing\n')
    with pytest.raises(ValueError, match=r"titles\.csv: Line 2 .* stray quote"):
        read(reviews(["ok"]), titles=tmp_path / "titles.csv")


def test_a_cell_or_an_open_quote_may_outgrow_a_block(read, monkeypatch):
    monkeypatch.setattr(parsing, "BLOCK_BYTES", 1000)
    assert len(read(reviews(["a"] * 150 + ["x" * 9000, "ragged,"]))) == 152
    with pytest.raises(ValueError, match="Line 152 never ends"):
        read(reviews(["a"] * 150 + ['"x'] + ["a"] * 900))
