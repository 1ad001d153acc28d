"""Each data row comes out once with its cells unchanged, or the command names why it cannot."""

import csv
import gzip
import io
import shlex
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from cvxmatch.cli import app

AWKWARD = ["", "NA", "01234", "1,5", "=1+1", '"Heroes', '12"', "a, b, c", "x\ny", "x\r\ny", " é "]
CELLS = st.sampled_from(AWKWARD) | st.text("ab1 ,;|\t\"'#\\.", max_size=6)
FORMATS = ["csv", "csv", "csv", "csv.gz", "parquet", "xlsx", "sav", "dta"]
CAUSES = ("quote", "cells, but its header", "cell, but its header", "what separates")


@st.composite
def tables(draw):
    """A header and rows. One column, g, has the levels F and M; the others hold any text."""
    width = draw(st.integers(0, 3))
    at = draw(st.integers(0, width))
    levels = [*draw(st.lists(st.sampled_from("FM"), max_size=6)), "F", "M"]
    rows = [[draw(CELLS) for _ in range(width)] for _ in levels]
    lines = zip([[f"c{j}" for j in range(width)], *rows], ["g", *levels], strict=True)
    return [[*line[:at], level, *line[at:]] for line, level in lines]


def write_text(draw, lines, path):
    mark, end = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    padding = mark * (len(lines[0]) - 1)
    text = draw(st.sampled_from(["", "\ufeff", f"Survey{end}{end}", f"Survey{padding}{end}"]))
    for line in lines:
        record = io.StringIO()
        csv.writer(record, delimiter=mark, quoting=quoting).writerow(line)
        text += record.getvalue()[:-2] + end + draw(st.sampled_from([""] * 8 + [end, " " + end]))
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def write(draw, lines, path):
    frame = pd.DataFrame(lines[1:], columns=lines[0])
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix in (".sav", ".dta"):
        getattr(pyreadstat, f"write_{path.suffix[1:]}")(frame, str(path))
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for i, line in enumerate(lines, draw(st.integers(0, 2))):
                sheet.write_row(i, 0, line)
    else:
        write_text(draw, lines, path)


def read(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    if path.suffix == ".xlsx":
        return pd.read_excel(path, dtype=object, keep_default_na=False)
    if path.suffix in (".sav", ".dta"):
        return getattr(pyreadstat, f"read_{path.suffix[1:]}")(str(path))[0]
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def same(written, cell, endings):
    if isinstance(written, int | float) and pd.notna(written):  # Some formats have numbers.
        return written == float(cell)
    written = "" if pd.isna(written) else written
    if endings & {"sav", "dta"}:  # These pad text with spaces.
        written, cell = written.rstrip(" "), cell.rstrip(" ")
    if "xlsx" in endings:  # A workbook escapes a carriage return.
        written = written.replace("_x000D_", "\r")
    return written == cell


@settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(tables(), st.sampled_from(FORMATS), st.sampled_from(FORMATS), st.data())
def test_each_row_comes_out_once_and_unchanged(lines, source, ending, data):
    train, output = Path(f"train.{source}"), Path(f"out.{ending}")
    write(data.draw, lines, train)
    Path("m.json").write_text('{"g": {"F": 1, "M": 1}}')
    line = shlex.split(f"match {train} m.json -o {output}")
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    event(f"status {result.exit_code}")
    if result.exit_code:
        assert (result.exit_code, source[:3]) == (2, "csv"), result.output
        assert any(cause in result.stderr for cause in CAUSES), result.output
        return
    written = read(output)
    weights = written.pop("weight").astype(float)
    assert list(written.columns) == lines[0]
    for ours, theirs in zip(written.to_numpy().tolist(), lines[1:], strict=True):
        assert all(same(*pair, {source, ending}) for pair in zip(ours, theirs, strict=True)), ours
    assert weights[written["g"] == "F"].sum() == pytest.approx(len(written) / 2)
