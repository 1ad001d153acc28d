"""Files that could be misread, through the whole command. Gender is F, F, F, M."""

import datetime
import decimal
import gc
import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import fastexcel
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

RIGHT = pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
GENDER = list("FFFM")
CLEAN = "g,x\nF,1\nF,2\nF,3\nM,4\n"


@pytest.fixture(autouse=True)
def _targets(_in_an_empty_folder, save):
    save('{"g": {"F": 0.5, "M": 0.5}}', "m.json")
    save("g\nF\nM\n", "rows.csv")


@pytest.fixture
def weights(run):
    def weights(line):
        run(f"match {line} -o out.csv")
        return pd.read_csv("out.csv")["weight"].tolist()

    return weights


def test_a_second_table_is_refused_by_its_line(run, save):
    save("g,x\n" + "F,1\nM,2\n" * 500 + "g,x,z\n" + "F,1,1\nM,2,2\n" * 30)
    assert "Line 1,002 of train.csv has 3 cells" in run("match train.csv m.json", 2).stderr


def test_stray_quotes_do_not_join_rows(run, save, weights):
    save('title\tg\n"Heroes\tF\nUp\tF\n12"\tF\nJaws\tM\n', "t.tsv")
    assert "lines 2 and 4" in run("match t.tsv m.json", 2).stderr
    assert weights("t.tsv m.json --quotes literal") == RIGHT
    assert pd.read_csv("out.csv")["title"].tolist() == ['"Heroes', "Up", '12"', "Jaws"]


def test_commas_that_are_not_the_separator(save, weights):
    frame = pd.DataFrame({"x": [1.5, 1.5, 1.5, 2.5], "y": [0.25, 0.5, 0.75, 1.25]})
    frame.to_csv("d.csv", sep=";", decimal=",")
    frame.to_csv("e.csv", sep=";", decimal=",", index=False)
    save('{"x": 2}', "x.json")
    assert weights("d.csv x.json") == weights("e.csv x.json") == RIGHT
    save("address\tg\n" + "".join(f"{i} Elm St, Troy, NY\t{g}\n" for i, g in enumerate(GENDER)))
    assert weights("train.csv m.json") == RIGHT


def test_separator_and_skip(save, weights):
    save('"g" is gender, "x\n' + CLEAN.replace(",", " "))
    assert weights("train.csv m.json --separator ' ' --skip 1") == RIGHT
    save("g,made today\ng,x\nF,1\nM,2\n", "rows.csv")
    line = "train.csv rows.csv --on g --separator 'train.csv= ' --skip 1 --skip rows.csv=1"
    assert weights(line) == RIGHT


@pytest.mark.parametrize(
    "text",
    ["Survey,\n,\n" + CLEAN, CLEAN.replace("M", "   \nM"), CLEAN.replace("\n", "\r\n", 2)],
    ids=["padded title", "line of spaces", "mixed line ends"],
)
@pytest.mark.parametrize("target", ["m.json", "rows.csv --on g"])
def test_untidy_lines(save, weights, text, target):
    save(text)
    assert weights(f"train.csv {target}") == RIGHT


@pytest.mark.parametrize(
    "more", [[",Response"], ['Your id,"Your gender?"', '"{""ImportId"":1}","{""ImportId"":2}"']]
)
@pytest.mark.parametrize("target", ["m.json", "rows.csv --on g"])
def test_more_header_rows_are_not_respondents(run, save, weights, more, target):
    save("\n".join(["id,g", *more, "1,F", "2,F", "3,F", "4,M"]))
    flag = f"--header-rows train.csv={len(more) + 1}"
    assert flag in run(f"match train.csv {target}", 2).stderr
    assert weights(f"train.csv {target} {flag}") == RIGHT


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("variable,level,share\ng,F,0.5\ng,M,0.5\n", ""),
        ("variable,level,share\nG,f,50%\nG,m,50%\nage,old,100%\n", "--on g"),
        ('Census\n\ng,count\nF,"1,200"\nM,"1,200"\nTotal,"2,400"\n', ""),
    ],
)
def test_a_table_of_margins_as_target(save, weights, text, line):
    save("Survey,2024\n" + CLEAN)
    save(text, "m.csv")
    assert weights(f"train.csv m.csv {line}") == RIGHT


def test_the_advice_for_percentages_works(run, save, weights):
    save(CLEAN)
    save("g,share\nF,25%\nM,75%\n", "m.csv")
    assert "--target-weights share" in run("match train.csv m.csv --on g", 2).stderr
    found = weights("train.csv m.csv --on g --target-weights share")
    assert found == pytest.approx([1 / 3, 1 / 3, 1 / 3, 3])


def test_figures_that_the_training_file_lacks_are_not_levels(run, save, weights):
    save(CLEAN)
    save("g,adults,children\nF,50,10\nM,50,30\n", "m.csv")
    assert "--values adults" in run("match train.csv m.csv", 2).stderr
    assert weights("train.csv m.csv --values adults") == RIGHT


def test_a_sheet_keeps_the_answer_none_and_times_of_day(weights):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["g", "kids", "at"])
        sheet.write_column(1, 0, GENDER)
        sheet.write_column(1, 1, [1, "None", 2, 3])
        clock = book.add_format({"num_format": "hh:mm"})
        sheet.write_column(1, 2, [datetime.time(10, 30)] * 4, clock)
    assert weights("t.xlsx m.json") == RIGHT
    written = pd.read_csv("out.csv", keep_default_na=False)
    assert written["kids"].tolist() == ["1", "None", "2", "3"]
    assert written["at"].tolist() == ["10:30:00"] * 4


def test_rows_do_not_pass_for_counts(run, save):
    save(CLEAN)
    save("g,age\nF,30\nF,40\nM,50\n", "rows.csv")
    assert "--on" in run("match train.csv rows.csv", 2).stderr


def test_a_band_on_a_joint_margin(run, save, weights):
    save("age,sex\nold,F\nold,F\nold,F\nyoung,M\n")
    save('{"age,sex": {"old": {"F": 0.5}, "young": {"M": 0.5}}}', "m.json")
    assert weights("train.csv m.json --within 0.01") == pytest.approx([0.68] * 3 + [1.96])
    line = "train.csv m.json --bounds 0.9,1.1 --within age=0.01"
    remedy = json.loads(run(f"match {line} --json", 1).stdout)["error"]["remedies"][0]["option"]
    assert remedy.startswith("--within age=")
    assert weights(f"{line} {remedy}")[-1] == pytest.approx(1.1, abs=0.01)


def test_a_blank_key_is_the_missing_level(save, weights):
    save(CLEAN.replace("M", ""))
    save('{"g": {"F": 1, "": 1}}', "m.json")
    assert weights("train.csv m.json") == RIGHT


def test_excel_in_and_out(run, weights):
    cells = {"g": GENDER, "=note": ["=1+1", "01234", "http://a.example", "x"], "n": [1 / 8] * 4}
    with pd.ExcelWriter("t.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"about": ["nothing"]}).to_excel(book, sheet_name="Cover")
        sheet = book.book.add_worksheet("Data")
        sheet.write_string(1, 0, "A title")
        for j, (name, column) in enumerate(cells.items()):
            for i, cell in enumerate([name, *column], 3):
                (sheet.write_string if isinstance(cell, str) else sheet.write_number)(i, j, cell)
    assert "Did you mean 'Data'" in run("match t.xlsx m.json --sheet Date", 2).stderr
    assert weights("t.xlsx m.json --sheet data --skip 3") == RIGHT
    run("match t.xlsx m.json --sheet Data -o out.xlsx")
    written = fastexcel.read_excel("out.xlsx").load_sheet(0).to_arrow().to_pydict()
    assert written == cells | {"weight": RIGHT}


@pytest.mark.parametrize("source", ["sav", "dta"])
@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_value_labels_are_matched_and_kept(run, save, weights, source, ending):
    labels = {"g": {1: "F", 2: "M"}, "age": {99: "Refused"}}
    frame = pd.DataFrame({"g": [1, 1, 1, 2], "age": [20, 20, 20, 40], "zip": ["12345"] * 4})
    write, read = getattr(pyreadstat, f"write_{source}"), getattr(pyreadstat, f"read_{ending}")
    write(frame, f"t.{source}", variable_value_labels=labels, column_labels={"g": "Gender"})
    run(f"match t.{source} m.json -o out.{ending}")
    written, about = read(f"out.{ending}")
    assert written.to_dict("list") == frame.to_dict("list") | {"weight": RIGHT}
    assert (about.variable_value_labels, about.column_labels[0]) == (labels, "Gender")
    for margins in '{"age": 30}', '{"g": {"1": 1, "2": 1}}':
        save(margins, "m.json")
        assert weights(f"t.{source} m.json") == RIGHT
    assert pd.read_csv("out.csv")["g"].tolist() == GENDER


def test_a_sheets_cells_keep_their_digits_and_their_look(run):
    day = datetime.date(2024, 1, 2)
    cells = {"g": ["F", "M"], "mixed": [1 / 3, "x"], "n": [1, 2], "day": [day] * 2, "none": None}
    pd.DataFrame(cells).to_excel("t.xlsx", index=False)
    assert not run("match t.xlsx m.json -o out.csv").stderr
    assert Path("out.csv").read_text().splitlines()[1].startswith(f"F,{1 / 3},1,2024-01-02,,")


def test_an_error_in_a_sheet_gets_a_note(run):
    cells = {"g": ["F", "M"], "x": [1, "#DIV/0!"]}
    pd.DataFrame(cells).to_excel("t.xlsx", index=False, engine="openpyxl", startrow=2)
    assert "as blank, in t.xlsx. See line 5." in run("match t.xlsx m.json").stderr


def test_the_missing_codes_of_spss_are_missing_and_are_kept(run, save):
    pyreadstat.write_sav(pd.DataFrame({"g": [1, 1, 1, 9]}), "t.sav", missing_ranges={"g": [9]})
    save('{"g": {"1": 1, "": 1}}', "m.json")
    run("match t.sav m.json -o out.sav")
    written, about = pyreadstat.read_sav("out.sav", user_missing=True)
    assert written.to_dict("list") == {"g": [1, 1, 1, 9], "weight": RIGHT}
    assert about.missing_ranges == {"g": [{"lo": 9, "hi": 9}]}


@pytest.mark.parametrize(("ending", "library"), [("xlsx", "fastexcel"), ("sav", "pyreadstat")])
def test_a_false_file_and_a_missing_extra(run, save, monkeypatch, ending, library):
    save(CLEAN, f"t.{ending}")
    assert f"Cannot read t.{ending} as" in run(f"match t.{ending} m.json", 2).stderr
    monkeypatch.setitem(sys.modules, library, None)
    assert 'pip install ".[files]"' in run(f"match t.{ending} m.json", 2).stderr


def typed():
    frame = pd.DataFrame(
        {
            "g": pd.Categorical(GENDER, ["M", "F", "unused"], ordered=True),
            "wait": pd.to_timedelta([1, 1, 1, 2], unit="s").as_unit("ms"),
            "month": pd.PeriodIndex(["2024-01"] * 3 + ["2024-02"], freq="M"),
            "when": pd.to_datetime(["2024-01-01"] * 3 + ["2024-06-01"]).tz_localize("Asia/Tokyo"),
            "wide": [decimal.Decimal("1" * 45 + ".5")] * 4,
            "x": pd.array([2**62 + 1, 2**62 + 1, 2**62 + 1, None], "Int64"),
            "X": [[1, 2], [], None, [3]],
        }
    )
    return pa.Table.from_pandas(frame)


@pytest.mark.parametrize("on", ["g", "wait", "month", "when", "x"])
@pytest.mark.parametrize(("train", "output"), [("t/a.parquet", "out.parquet"), ("t", "out")])
def test_parquet_keeps_types_and_cells(run, on, train, output):
    Path("t").mkdir()
    pq.write_table(typed(), "t/a.parquet")
    target = typed()[2:]
    pq.write_table(target.set_column(1, "wait", target["wait"].cast(pa.duration("ns"))), "u.pq")
    run(f"match {train} u.pq --on {on} -o {output}")
    written, stored = pq.read_table(output), pq.read_table("t/a.parquet")
    assert written["weight"].to_pylist() == RIGHT
    assert written.drop_columns("weight").equals(stored)
    assert written.schema.pandas_metadata == stored.schema.pandas_metadata


def test_parquet_with_a_list_is_written_as_csv(weights):
    pq.write_table(typed(), "t.parquet")
    assert weights("t.parquet m.json") == RIGHT
    written = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert written["X"].tolist() == ["[1, 2]", "[]", "", "[3]"]
    assert written.loc[0, ["month", "wide"]].tolist() == ["2024-01", "1" * 45 + ".5"]


@pytest.mark.parametrize(
    "moment", [datetime.datetime(9999, 12, 31), pd.Timestamp("2024-01-01 00:00:00.000000001")]
)
def test_int96_timestamps(run, moment):
    Path("t").mkdir()
    table = pa.Table.from_pandas(pd.DataFrame({"g": GENDER, "end": [moment] * 4}))
    pq.write_table(table, "t/a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    run("match t m.json -o out")
    assert pq.read_table("out")["end"].to_pylist() == [moment] * 4


@pytest.mark.parametrize("name", ["t", "run-10:00"])
def test_a_folder_with_an_index_column(run, name):
    frame = pd.DataFrame({"g": GENDER}, index=[3, 5, 7, 9])
    dd.from_pandas(frame, npartitions=2).to_parquet("written")
    Path("written").rename(name)
    run(f"match {name} m.json -o out-10:00")
    written = pd.read_parquet(Path("out-10:00").absolute())
    assert (written.index.tolist(), written["weight"].tolist()) == ([3, 5, 7, 9], RIGHT)


@pytest.mark.parametrize(("train", "output"), [("t/a.parquet", "out.parquet"), ("t", "out")])
def test_one_rule_for_a_file_and_a_folder(run, save, train, output):
    Path("t").mkdir()
    cells = {"g": ["North", "north", "North", "South"], "n": ["1", "1.0", "1", "NA"]}
    pq.write_table(pa.table(cells), "t/a.parquet")
    save("g,n\nNorth,1\nSouth,\n", "rows.csv")
    assert "'north' as 'North'" in run(f"match {train} rows.csv --on g,n -o {output}").stderr
    assert pq.read_table(output).to_pydict() == cells | {"weight": RIGHT}


def test_damaged_gzip(run, save):
    packed = bytearray(gzip.compress(CLEAN.encode(), compresslevel=0))
    packed[packed.index(b"F,3") + 2] = ord("7")
    save(bytes(packed), "t.csv.gz")
    assert "damaged" in run("match t.csv.gz m.json", 2).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_in_mid_write_leaves_no_draft(save):
    save(CLEAN)
    before = set(Path().iterdir())
    program = f"""if True:
        import signal, cvxmatch.cli, cvxmatch.files.writing as writing
        def stop(table, path):
            path.write_text("half")
            signal.raise_signal({signal.SIGTERM.value})
        writing._write_text = stop
        cvxmatch.cli.main()"""
    command = [sys.executable, "-c", program, "match", "train.csv", "m.json", "-o", "out.csv"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "Error: Interrupted.\n")
    assert set(Path().iterdir()) == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # XlsxWriter's, on its own draft.
@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o.xlsx", "o.sav", "o.dta", "o"])
def test_a_write_with_no_room_is_tidy_and_plain(run, output):
    import resource

    Path("t").mkdir()
    pq.write_table(pa.table({"g": GENDER * 10}), "t/a.parquet")
    line = f"match {'t' if output == 'o' else 't/a.parquet'} m.json -o {output}"
    before, limits = set(Path().iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        message = run(line, 2).stderr
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        gc.collect()
    assert message.startswith(f"Error: Cannot write {output}: ")
    assert "{" not in message
    assert set(Path().iterdir()) == before


def test_version(run):
    assert run("--version").stdout.startswith("cvxmatch 0.")
