"""One table, saved in the ways that people save it, through the whole command."""

import gzip

import pandas as pd
import pytest

CLEAN = """\
city,temp,day,zip,code
Málaga,1.5,2013-01-31,01234,NA
Málaga,2.5,2013-02-01,01234,F
Oslo,7.5,2013-02-01,90210,F
"""
# Half of the target is like the first two rows, and half like the last.
TARGET = "city,temp,day,zip,code\nMálaga,1.5,2013-01-31,01234,NA\nMálaga,2.5,2013-02-01,01234,F\n"
TARGET += "Oslo,7.5,2013-02-01,90210,F\n" * 2
LINE = "--on city,day,zip,code --mean temp -o out.csv"
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2013-01-31", first).replace("2013-02-01", second)


FORMS = {
    "semicolons.csv": SEMICOLONS,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "decimal-commas.csv": SEMICOLONS.replace(".", ","),
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "blank-rows.csv": CLEAN.replace("NA\n", "NA\n\n,,,,\n"),
    "title.csv": "Readings of 2013\n\n" + CLEAN,
    "header.csv": CLEAN.replace("city,temp", " CITY , Temp"),
    "labels.csv": CLEAN.replace("Oslo", " OSLO ").replace("Málaga", "málaga", 1),
    "day-first.csv": dated("31.01.2013", "01.02.2013"),
    "month-first.csv": dated("1/31/13", "2/1/13"),
    "month-names.csv": dated("31 Jan 2013", "1 February 2013"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
}


@pytest.fixture(autouse=True)
def _target(_in_an_empty_folder, save):
    save(TARGET, "target.csv")


@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_the_clean_files_weights(run, save, name):
    save(FORMS[name], name)
    run(f"match {name} target.csv {LINE}")
    assert pd.read_csv("out.csv")["weight"].tolist() == pytest.approx([0.75, 0.75, 1.5])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "--encoding"),
        (CLEAN.replace("2.5", "warm"), "'warm' in row 2"),
        (dated("03/01/2013", "01/02/2013"), "--dates"),
        (CLEAN.replace("01234", "1234"), "leading zeros"),
        (CLEAN.replace("code", "Weight"), "--weight-column"),
    ],
    ids=["encoding", "stray word", "dates", "zeros", "weight"],
)
def test_a_form_gets_its_cause(run, save, content, cause):
    save(content)
    assert cause in run(f"match train.csv target.csv {LINE}", status=2).stderr


def test_an_empty_column_gets_a_note(run, save):
    save("city,temp\n,1\n,2\n")
    assert "has no values" in run("match train.csv target.csv --on city --strength 1").stderr
