"""A table gives the same cells however it was saved, or an error that names the cause."""

import json

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from ordinate import OrdinateError, limits
from ordinate.io.formats.registry import WRITABLE
from ordinate.io.read import read_batches, read_table
from ordinate.io.write import write_table
from ordinate.settings.sections import Reading
from ordinate.tables.spelling import to_numbers

CLEAN = 'id,text,score\n007,"Café, ""au lait""\nplease",3.5\n8,NA,4\n'
TEXTS = ['Café, "au lait"\nplease', "NA"]


def read(path, content=None, **reading):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, Reading(**reading), ["text", "score"])


def cells(table):
    return table.keys("id").to_list(), table.texts("text"), table.numbers("score").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("id,text,score", " ID ,Text , SCORE"),
        "Marks for 9B,,\n,,\n" + CLEAN + ",,\n\n",
        "Exported,today\nscore\n" + CLEAN,
        'sep=;\nid;text;score\n007;"Café, ""au lait""\nplease";3,5\n8;NA;4\n',
        'id\ttext\tscore\t\n007\t"Café, ""au lait""\nplease"\t3.5\t\n  \n8\tNA\t4e0\t\n',
    ],
)
def test_saved_variants_give_the_clean_cells(tmp_path, content):
    assert cells(read(tmp_path / "a[1].CSV", content)) == (["007", "8"], TEXTS, [3.5, 4])


def test_a_windows_encoding_is_named_and_never_guessed(tmp_path):
    with pytest.raises(OrdinateError, match='encoding="cp1252"'):
        read(tmp_path / "a.csv", CLEAN.encode("cp1252"))
    assert read(tmp_path / "a.csv", encoding="cp1252").texts("text") == TEXTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,text,score\n", "no rows"),
        ("id,text,score\n1,a, b,3\n", "row 2 has 4 cells"),
        ("id,text,score\n1,a,3\n2,b\n", "row 3 has 2 cells"),
        ('id,text,score\n1,"open,3\n2,b,4\n', "row 2 cannot be read"),
        ("id,text,score,score\n1,a,3,4\n", 'more than one column named "score"'),
        ("id,text,score\n1,a,3\nTotal,,3\n", "row 3 .* totals"),
        ("id;text;score\n1;a;1,234\n", "thousands or decimals"),
        (
            "id,text,score\n\n1,a,3\n2,b,#DIV/0!\n",
            'row 4, column "score": "#DIV/0!" is not a number',
        ),
        ("id,text,scores\n1,a,3\n", 'Did you mean "scores"'),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(OrdinateError, match=message):
        cells(read(tmp_path / "a.csv", content))


@pytest.mark.parametrize(
    "spelt", ["1,234.5;2,000;7.5", "1.234,5;2.000;7,5", "1\xa0234,5;2 000;7,5", "1'234.5;2'000;7.5"]
)
def test_marks_of_thousands_are_read_where_a_cell_shows_what_they_are(spelt):
    assert to_numbers(pl.Series(spelt.split(";"))).to_list() == [1234.5, 2000, 7.5]


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for score in ("3", "1"):
            (sheet := book.add_worksheet()).write_column(0, 0, ["score", score])
        sheet.hide()
    assert read_table(tmp_path / "a.xlsx", Reading(), ["score"]).numbers("score").tolist() == [3]


@pytest.mark.parametrize("suffix", WRITABLE)
def test_every_format_reads_back_what_was_written(tmp_path, suffix):
    frame = pl.DataFrame({"id": ["007", "8"], "text": TEXTS, "score": [3.5, 4.0]})
    write_table([frame[:1], frame[1:]], tmp_path / f"a{suffix}")
    assert cells(read(tmp_path / f"a{suffix}")) == (["007", "8"], TEXTS, [3.5, 4])


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".jsonl"])
def test_a_damaged_file_is_an_error(tmp_path, suffix):
    with pytest.raises(OrdinateError, match=f"a{suffix}"):
        read(tmp_path / f"a{suffix}", b"not a table at all")


def test_the_sheet_with_the_columns_is_found_and_a_tie_is_refused(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for place, row in enumerate(rows):
                    sheet.write_row(place, 0, row)

    marks = [["Marks"], [], ["id", "text", "score"], [1, "a", 3], [2, "b", "3,5"]]
    save(notes=[["Read me"]], marks=marks)
    table = read(tmp_path / "a.xlsx")
    assert cells(table) == (["1", "2"], ["a", "b"], [3, 3.5])
    assert table.row_numbers.tolist() == [4, 5]
    save(autumn=marks, spring=marks[:-1])
    with pytest.raises(OrdinateError, match="`sheet`: autumn, spring"):
        read(tmp_path / "a.xlsx")
    assert len(read(tmp_path / "a.xlsx", sheet="Spring")) == 1


def test_json_lines_may_mix_types_and_leave_keys_out(tmp_path):
    rows = [{"id": 1, "text": "a"}, {"id": "x", "text": "b", "score": "4"}, {"id": 3, "score": 2.5}]
    ids, texts, scores = cells(read(tmp_path / "a.jsonl", "\n\n".join(map(json.dumps, rows))))
    assert (ids, texts, scores[1:]) == (["1", "x", "3"], ["a", "b", ""], [4, 2.5])


def test_a_stray_quote_in_a_tsv_swallows_no_rows(tmp_path):
    with pytest.raises(OrdinateError, match="row 2 cannot be read"):
        read(tmp_path / "a.tsv", 'id\ttext\tscore\n1\t"Great\t3\n2\tok\t4\n3\t15"\t5\n')


def test_a_pandas_frame_may_hold_mixed_and_missing_values():
    frame = pd.DataFrame({"id": [1, 2], "text": ["a", None], "score": [3, "4"]})
    frame = frame.assign(day=pd.Timestamp("2020-01-01").as_unit("s")).set_index("id")
    assert cells(read_table(frame, Reading())) == (["1", "2"], ["a", ""], [3, 4])


def test_batches_keep_the_order_and_the_row_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("text\n" + "".join(f"t{row}\n" for row in range(5)))
    batches = list(read_batches(tmp_path / "a.csv", Reading(), batch_rows=2))
    assert [batch.row_numbers.tolist() for batch in batches] == [[2, 3], [4, 5], [6]]


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RATED_ROWS", 1)
    with pytest.raises(OrdinateError, match="over the limit of 1"):
        read(tmp_path / "a.csv", CLEAN)


def test_text_never_becomes_a_formula(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-4.5", "-abc_1"]})
    write_table([frame], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == [
        "'=name",
        "'=1+1",
        "'@SUM(A1)",
        "-4.5",
        "-abc_1",
    ]
    write_table([frame], tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        assert read(tmp_path / name).keys("=name").to_list() == frame["=name"].to_list()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise OSError("No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match="No space"):
        write_table(batches(), tmp_path / "a.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
