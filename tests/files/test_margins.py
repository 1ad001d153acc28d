"""`read_margins` on tables as they are published."""

import logging

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvxmatch as cm

SEX, AREA = {"F": 480, "M": 520}, {"north": 300, "south": 700}
BOTH = {"sex": SEX, "area": AREA}
PERCENT = {"sex": {"F": 48, "M": 52}}
CELLS = {
    ("age", "sex"): {("young", "F"): 10, ("young", "M"): 20, ("old", "F"): 30, ("old", "M"): 45}
}
TABLES = {
    "any headers": ("a,b,c|sex,F,480|sex,M,520|area,north,300|area,south,700", BOTH),
    "no header": ("sex,F,480|sex,M,520|area,north,300|area,south,700", BOTH),
    "a year as header": ("a,b,2021|sex,F,48|sex,M,52", PERCENT),
    "another order": ("n,level,variable|48,F,sex|52,M,sex", PERCENT),
    "percent signs": ("a,b,c|sex,F,48%|sex,M,52 %", PERCENT),
    "thousands": ('sex,n|F,"1,234"|M,987', {"sex": {"F": 1234, "M": 987}}),
    "decimal commas": ("sex;share|F;48,5%|M;51,5%", {"sex": {"F": 48.5, "M": 51.5}}),
    "titles and footnotes": (
        "Table 1,,|Year:,2021,|,,|a,b,c|sex,F,48|sex,M,52|,,|Source: census,,|Figures are rounded",
        PERCENT,
    ),
    "names once": ("a,b,c|sex,F,480|,M,520|area,north,300|,south,700", BOTH),
    "headings": ("a,b,c|sex,,|,F,480|,M,520|area,,1000|,north,300|,south,700", BOTH),
    "headings among levels": ("a,n|sex,|F,480|M,520|area,|north,300|south,700", BOTH),
    "totals": (
        "a,b,c|sex,F,480|,M,520|,Total,1000|area,All areas,1000|,north,300|,south,700|Total,,1000",
        BOTH,
    ),
    "a level called total": (
        "loss,n|total,5|partial,20|none,75",
        {"loss": {"total": 5, "partial": 20, "none": 75}},
    ),
    "counts and percent": ("a,b,%,n|sex,F,48,480|,M,52,520|area,north,30,300|,south,70,700", BOTH),
    "means": (
        "a,b,c|sex,F,48|sex,M,52|age,,41.5|pay,Mean,900",
        PERCENT | {"age": 41.5, "pay": 900},
    ),
    "a joint variable": (
        'a,b,c|"age,sex","young,F",10|,"young,M",20|,"old,F",30|,"old,M",45',
        CELLS,
    ),
    "typed levels": (
        "a,b,c|kids,1,0.5|kids,2,0.3|kids,,0.2|zip,01234,0.4|zip,90210,0.6",
        {"kids": {1: 0.5, 2: 0.3, None: 0.2}, "zip": {"01234": 0.4, "90210": 0.6}},
    ),
    "questions with the same answers": (
        "a,b,c|car,yes,60|car,no,40|pet,yes,30|pet,no,70",
        {"car": {"yes": 60, "no": 40}, "pet": {"yes": 30, "no": 70}},
    ),
    "cells": ("age,sex,n|young,F,10|young,M,20|old,F,30|old,M,45", CELLS),
    "cells from R": ('"",age,sex,Freq|1,young,F,10|2,young,M,20|3,old,F,30|4,old,M,45', CELLS),
    "cells with totals and percent": (
        "age,sex,n,percent|young,F,10,9.5|,M,20,19|,Total,30,28.6|old,F,30,28.6|,M,45,42.9"
        "|Total,,105,100",
        CELLS,
    ),
    "an answer that starts with all": (
        "how,n|All of the time,50|Sometimes,30|Never,20",
        {"how": {"All of the time": 50, "Sometimes": 30, "Never": 20}},
    ),
    "all other": ("g,n|a,30|b,20|All other,50", {"g": {"a": 30, "b": 20, "All other": 50}}),
    "persons": ("sex,n|F,480|M,520|Persons,1000", {"sex": SEX}),
    "years in captions": (
        "Table 1: People, 2021|sex,n|F,480|M,520|Source: ONS, 2021",
        {"sex": SEX},
    ),
    "a short footnote": ("sex,n|F,480|M,520||Crown copyright", {"sex": SEX}),
    "a count like a year": ("sex,F,1999|sex,M,2001", {"sex": {"F": 1999, "M": 2001}}),
    "percent in the title": ("sex;percent|F;48,125|M;51,875", {"sex": {"F": 48.125, "M": 51.875}}),
    "from Stata": ("sex,Freq.,Percent,Cum.|F,480,48,48|M,520,52,100|Total,1000,100,", {"sex": SEX}),
    "from SPSS": (
        "sex,Frequency,Percent,Valid Percent,Cumulative Percent|F,480,48,48,48|M,520,52,52,100",
        {"sex": SEX},
    ),
    "margins of error": ("sex,estimate,moe|F,480,12|M,520,40", {"sex": SEX}),
    "a year beside shares": ("sex,share,year|F,48,2021|M,52,2021", PERCENT),
    "cells of one column": ("sex,n|F,480|M,520|Total,1000", {"sex": SEX}),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_published_table(save, name):
    text, expected = TABLES[name]
    # The reprs tell 48 from 48.0, and so hold that values stay as printed.
    assert repr(cm.read_margins(save(text.replace("|", "\n")))) == repr(expected)


def test_cells_for_two_years(save):
    path = save("sex,2010,2020\nF,300,480\nM,700,520\n")
    with pytest.raises(cm.InputError, match='values="2020"'):
        cm.read_margins(path)
    assert cm.read_margins(path, values="2020") == {"sex": SEX}


def test_every_source_gives_the_same_margins(save):
    lines = [("sex", "F", 48.125), ("sex", "M", 51.875), ("age", None, 41.125)]
    frame = pd.DataFrame(lines, columns=["a", "b", "c"])
    frame.to_parquet("m.parquet")
    frame.to_excel("m.xlsx", index=False, startrow=2, startcol=1)
    save('{"sex": {"F": 48.125, "M": 51.875}, "age": 41.125}', "m.json")
    tables = [frame, pl.from_pandas(frame), pa.table(frame), lines]
    for source in ["m.parquet", "m.xlsx", "m.json", *tables]:
        assert cm.read_margins(source) == {"sex": {"F": 48.125, "M": 51.875}, "age": 41.125}


def test_counts_from_pandas_can_be_matched():
    margins = cm.read_margins(pd.DataFrame({"g": list("FM")}).value_counts())
    weights = cm.match(pd.DataFrame({"g": list("FFFM")}), margins).weights
    assert weights == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])


def test_a_blank_key_in_json_is_the_missing_level(save):
    path = save('{"g,n": {"a": {"1": 3, "": 1}, "": {"2": 4}}}', "m.json")
    assert cm.read_margins(path) == {("g", "n"): {("a", 1): 3, ("a", None): 1, (None, 2): 4}}


def test_tidying_is_logged_and_only_what_matters_is_a_warning(save, caplog):
    caplog.set_level(logging.INFO)
    cm.read_margins(save("Title\nage,sex,n\nold,F,1\n,M,2\nyoung,F,3\n,M,4\n"))
    assert [(record.levelname, record.message) for record in caplog.records] == [
        ("INFO", "Skipped 1 line above or below the table in train.csv."),
        ("WARNING", "Read blanks under 'age' as the level above them."),
    ]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b"age,sex,n\nyoung,F,500\nyoung,M,500\nold,F,400\nold,M,600\n", ["layout"] * 2),
        (b"variable,level,2010,2020\nsex,F,40,50\nsex,M,60,50\n", ["values"] * 2),
        (b"sex;n\nF;1.234\nM;987\n", ["decimal"] * 2),
        (b"day,n\n01/02/2024,1\n02/03/2024,2\n", ["dates"] * 2),
        (b"kids,n\n1,5\n2,3\n3+,1\n", ["labels"]),
        (b'title,n\n"Heroes,1\nUp,2\n', ["quotes"]),
        ("city,n\nMálaga,1\nOslo,2\n".encode("cp1252"), ["encoding"]),
    ],
)
def test_advice_works_in_python(save, content, options):
    with pytest.raises(cm.InputError) as caught:
        cm.read_margins(save(content))
    assert [advice.option for advice in caught.value.advice] == options
    for advice in caught.value.advice:
        assert advice.in_python() in str(caught.value)
        assert cm.read_margins("train.csv", **{advice.option: advice.value})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sex,n|F,1|M,|X,2", "Line 3 of train.csv has no number"),
        ("sex,n|F,1|M,2|X,", "Line 4 of train.csv has no number"),
        ("edu,n|none,1|school,2|Degree or higher,", "Line 4 of train.csv has no number"),
        ("sex,n|F,1|M,2|X,suppressed", "Line 4 of train.csv has 'suppressed'"),
        ("a,b,c|sex,F,n/a|sex,M,2|sex,X,1", "Line 2 of train.csv has 'n/a'"),
        ("a,b,c|sex,F,1|sex,M,2|sex,X,", "Line 4 of train.csv has no number"),
        ("sex,n|F,1|F,2", "Line 3 of train.csv repeats 'F'"),
        ("sex,area|F,north", "no margins"),
    ],
)
def test_no_line_is_lost(save, text, cause):
    with pytest.raises(cm.InputError, match=cause):
        cm.read_margins(save(text.replace("|", "\n")))
