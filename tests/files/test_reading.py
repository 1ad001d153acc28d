import gzip
from pathlib import Path

import pytest

from cvxmatch import InputError
from cvxmatch.files.options import FileOptions
from cvxmatch.files.reading import read_table

CLEAN = "city,temp\nOslo,1.5\nRome,20\n"
ROWS = [("Oslo", "1.5"), ("Rome", "20")]


def rows(table):
    return [tuple(line) for line in table.lines()[1:]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Readings of 2013\n\n" + CLEAN,
        "Readings of 2013,\n,\n" + CLEAN,
        CLEAN.replace("Rome", "   \nRome"),
        "city,temp\nOslo,1.5,\nRome,20,\n",
        "city,temp\r\nOslo,1.5\nRome,20\r",
        'city,temp\n\n"Oslo","1.5"\n,\n , \nRome,20\n\n',
    ],
)
def test_files_as_people_save_them(save, text):
    table = read_table(save(text))
    assert (table.header, rows(table)) == (["city", "temp"], ROWS)


def test_a_cell_after_a_trailing_separator_is_kept(save):
    table = read_table(save("a,b\n" + "1,2,\n" * 300 + "3,4,late\n"))
    assert (table.header, rows(table)[-1]) == (["a", "b", ""], ("3", "4", "late"))


def test_gzip(save):
    assert rows(read_table(save(gzip.compress(CLEAN.encode()), "train.csv.gz"))) == ROWS


def test_gzip_in_another_encoding(save):
    path = save(gzip.compress(CLEAN.encode("utf-16")), "train.csv.gz")
    assert rows(read_table(path, options=FileOptions("utf-16"))) == ROWS


@pytest.mark.parametrize("name", ["data[1].csv", "it's.csv", "month=12/données 天气.CSV"])
def test_a_path_is_only_a_path(save, name):
    save("city,temp\nLima,0\n", "data1.csv")
    assert rows(read_table(save(CLEAN, name))) == ROWS


def test_apostrophes_hashes_and_late_quotes_are_read_as_written(save):
    table = read_table(save("a,b\n" + "'x',no #1\n" * 30_000 + '"y,z",F\n'))
    assert (rows(table)[0], rows(table)[-1]) == (("'x'", "no #1"), ("y,z", "F"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_naming(save, encoding):
    path = save("city,price\nMálaga,€5\n".encode(encoding))
    with pytest.raises(InputError, match=f'encoding="{encoding}"'):
        read_table(path)
    assert rows(read_table(path, options=FileOptions(encoding))) == [("Málaga", "€5")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("city,temp\n", "no rows"),
        (CLEAN + "Total,21.5\n", "line of totals"),
        (CLEAN + "Lima\nBonn,3\n", "Line 4 of train.csv has 1 cell, but its header has 2"),
        (CLEAN + "Bonn,3\n" * 30_000 + "Lima\n", "Line 30,004"),
        (CLEAN + "Bonn,3\n" * 300 + '"Old" Rome,3\n', "quote on line 304"),
        (CLEAN + "Bonn,3\n" * 300 + 'Rome,"3\nBonn,3\n', "quote on line 304"),
        (CLEAN + CLEAN, "Row 3 of train.csv repeats the header"),
        (CLEAN + ",\nSource: the weather office,\n", "looks like a note"),
        ("city,tmep\nOslo,1\n", "Did you mean 'tmep'"),
        ("temp,temp\n1,2\n", "2 columns named 'temp'"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_gets_its_cause(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(text)).column("temp")


def test_unknown_encoding_and_false_parquet(save):
    with pytest.raises(InputError, match="unknown encoding"):
        read_table(save(CLEAN), options=FileOptions("klingon"))
    with pytest.raises(InputError, match=r"Cannot read x\.parquet"):
        read_table(save(CLEAN, "x.parquet"))


def test_a_level_called_total_is_no_line_of_totals(save):
    assert len(rows(read_table(save("loss,n\ntotal,1\npartial,2\ntotal,3\n")))) == 3


def test_names_match_whatever_their_case_unless_that_tells_them_apart(save):
    table = read_table(save(" Wind  SPEED ,x,X\n1,2,3\n"))
    assert table.column("wind speed").values("cell").tolist() == ["1"]
    assert table.column("X").values("cell").tolist() == ["3"]


def test_rows_keep_their_numbers_when_blank_ones_are_skipped(save, caplog):
    caplog.set_level("INFO")
    cells = read_table(save("rowid,b\n7,1\n,\n9,x\n")).column("b")
    assert cells.first("cell = 'x'") == "Column 'b' of train.csv has 'x' in row 3"
    assert "Skipped 1 blank row of" in caplog.text
    assert list(Path().iterdir()) == [Path("train.csv")]
