from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cvxmatch import InputError
from cvxmatch.files.cells import RawColumn
from cvxmatch.files.columns import Reader
from cvxmatch.files.reading import read_table


def read(*files, **settled):
    """The values of a column x, given its cells in each file; None where they are missing."""
    sources = [RawColumn.of(f"file{i}", "x", cells) for i, cells in enumerate(files, 1)]
    columns = Reader(**settled).read("x", sources)
    return [[None if pd.isna(value) else value for value in column] for column in columns]


@pytest.mark.parametrize(
    "cells",
    [
        ["-1.5", "1234"],
        [" -1.50 ", "1.234E+03"],
        ["-1,5", "1234"],
        ["-1,5", "1.234"],
        ["-1.5", "1,234"],
        ["−1,5", "1\u202f234"],
        ["-1.5\xa0", "1'234.0"],
    ],
)
def test_each_file_has_its_own_spelling_of_numbers(cells):
    assert read(cells, ["2.5"]) == [[-1.5, 1234], [2.5]]


def test_a_fraction_after_many_whole_numbers_is_kept():
    assert read(["1"] * 5000 + ["2.6"])[0][-1] == 2.6


def test_na_is_missing_among_numbers_and_namibia_among_labels():
    assert read(["1", "NA", "n/a", "NaN", " ", "inf"], ["NA"]) == [[1, *[None] * 4, np.inf], [None]]
    assert read(["ZA", "NA", ""], ["NA"]) == [["ZA", "NA", None], ["NA"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "90210"],
        ["9007199254740993", "9007199254740992"],
        ["F", "T"],
        ["1_2", "12_3"],
        ["1.2.10", "1.3.11"],
        ["18-24", "25-34"],
        ["1", "few", "many"],
        ["NA", "NA"],
    ],
)
def test_labels_that_resemble_something_else(cells):
    assert read(cells, cells[1:]) == [cells, cells[1:]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([["1", "2", "about 3"]], "file1 has 'about 3' in row 3, which is not a number"),
        ([["1,5", "2,5", "#DIV/0!"]], "'#DIV/0!' in row 3"),
        ([["1,5", "2,5", "3.5"]], "'3.5' in row 3"),
        ([["1", "2"], ["1 kg", "2 kg"]], "file1 has '1' in row 1.*file2 has '1 kg' in row 1"),
        ([["1,234", "17"], ["1.5"]], 'decimal="point".*decimal="comma"'),
        ([["2013-01-05", "2013-01-06", "2013-02-30"]], "row 3, which is not a date"),
        ([["01/02/2013"], ["2013-01-02"]], 'dates="day-first".*dates="month-first"'),
        ([["03/15/55", "12/31/80"]], "'03/15/55' in row 1, whose century is unclear"),
        ([["2013-07-01 12:00:00 BST"]], "BST' in row 1. Letters can stand for several time zones"),
        ([["41639", "41640"], ["2013-12-31"]], "serial numbers.*column of file1 as dates"),
        ([["2013-12-31"], ["41639", "41640"]], "serial numbers.*column of file2 as dates"),
        ([["01234", "90210"], ["1234"]], "'01234' in file1 but '1234' in file2"),
    ],
)
def test_doubt_is_an_error_that_names_the_cell(files, cause):
    with pytest.raises(InputError, match=cause):
        read(*files)


def test_options_settle_doubt():
    assert read(["1,234"], decimal="comma") == [[1.234]]
    assert read(["1,234"], decimal="point") == [[1234]]
    assert read(["1.234"], decimal="comma") == [[1234]]
    assert read(["01/02/2013"], dates="day-first") == [[pd.Timestamp("2013-02-01")]]
    assert read(["01/02/2013"], dates="month-first") == [[pd.Timestamp("2013-01-02")]]
    assert read(["1", "2", "3+"], labels=["x"]) == [["1", "2", "3+"]]
    assert read(["01", "02"], amounts=["x"]) == [[1, 2]]


def test_a_point_before_three_digits_is_decimal_with_a_note(caplog):
    assert read(["1.234", "17"]) == [[1.234, 17]]
    assert 'decimal="comma"' in caplog.text


def test_a_point_before_three_digits_is_doubtful_beside_decimal_commas(save):
    table = read_table(save("temp;income\n1,5;43.399\n2;51.000\n"))
    with pytest.raises(InputError, match='decimal="comma"'):
        Reader().read("income", [table.column("income")])


@pytest.mark.parametrize("cell", ["NA", "", "inf"])
def test_amounts_are_finite(cell):
    with pytest.raises(InputError, match=f"'{cell}' in row 2"):
        read(["1", cell], amounts=["x"])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *((day, "2013-12-31") for day in ["2013-12-31", "2013/12/31", "2013.12.31", "31.12.2013"]),
        *((day, "2013-12-31") for day in ["31/12/13", "12/31/2013", "31-Dec-13", "Dec 31, 2013"]),
        ("31 December 2013", "2013-12-31"),
        ("12/31/2013 3:04 PM", "2013-12-31 15:04"),
        ("2013-12-31T15:04:05Z", "2013-12-31 15:04:05"),
        ("2013-12-31T15:04+02:00", "2013-12-31 13:04"),
    ],
)
def test_spellings_of_dates(cell, moment):
    assert read([cell, "NA"]) == [[pd.Timestamp(moment), None]]


def test_one_file_settles_the_order_of_dates_in_the_other():
    assert read(["30/11/2013"], ["01/12/2013"])[1] == [pd.Timestamp("2013-12-01")]
    assert read(["30/11/2013"], ["11/30/2013"]) == [[pd.Timestamp("2013-11-30")]] * 2


def test_times_without_a_zone_among_times_with_one_get_a_note(caplog):
    read(["2013-12-31 15:00:00+02"], ["2013-12-31 15:00:00"])
    assert "read as UTC" in caplog.text


def test_case_spaces_and_unicode_forms_are_tidied_aloud(caplog):
    train, target = read(["Café", "Café", " Café.", "New York"], ["CAFE\u0301", "new  york"])
    assert (train, target) == (["Café"] * 3 + ["New York"], ["Café", "New York"])
    assert "'new  york' as 'New York'" in caplog.text


def test_invisible_characters_are_tidied():
    assert read(["a", "a", "a\x00", "\u200ba"]) == [["a"] * 4]


@pytest.mark.parametrize(
    "odd",
    [
        "1_0",
        "007",
        "00",
        "+1",
        "0x1",
        "1e3",
        "0e0",
        "-01",
        " 007",
        "1" * 16,
        "NA",
        "nan",
        "1.234",
        "0.1",
        None,
    ],
)
def test_the_quick_pass_reads_as_the_careful_one_does(odd, monkeypatch, caplog):
    def outcome():
        caplog.clear()
        try:
            return read(["1", "20", "0", odd], ["3"]), caplog.messages
        except InputError as error:
            return str(error)

    quick = outcome()
    monkeypatch.setattr(RawColumn, "plain_numbers", None)
    assert quick == outcome()


def test_case_that_both_files_tell_apart_is_kept():
    assert read(["a", "A "], ["A", "a"]) == [["a", "A"], ["A", "a"]]


def test_parquet_and_text_give_the_same_values():
    typed = {"x": np.float32([0.1, 1.234]), "n": [1, 2], "t": pd.to_datetime(["2013-12-01", None])}
    pd.DataFrame(typed).to_parquet("typed.parquet")
    table = read_table(Path("typed.parquet"))
    for name, texts in {"x": ["0,1", "1,234"], "n": ["1,0", "2"], "t": ["1 Dec 2013", ""]}.items():
        sources = [table.column(name), RawColumn.of("text", name, texts)]
        pd.testing.assert_series_equal(*Reader(decimal="comma").read(name, sources))
