"""Missing values, counts and totals, through the whole command."""

import shlex

import pandas as pd
import pytest

TRAIN = "g,x,y\na,1,1\na,2,2\na,3,3\nb,,4\n,2,5\n"
COUNTS = 'G,Freq\nA,"3,000"\nB,"1,000"\n'


@pytest.fixture(autouse=True)
def _train(_in_an_empty_folder, save):
    save(TRAIN)


def weights():
    return pd.read_csv("out.csv")["weight"].tolist()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--on g", [2 / 3, 2 / 3, 2 / 3, 2, 1]),
        ("--on g --missing level", [5 / 6, 5 / 6, 5 / 6, 2.5, 0]),
        ("--mean x", [0.5, 1, 1.5, 1, 1]),
    ],
)
def test_missing_values(run, save, line, expected):
    save("g,x\na,2\nb,2.5\na,NA\nb,2.25\n", "target.csv")
    assert "is missing in" in run(f"match train.csv target.csv {line} -o out.csv").stdout
    assert weights() == pytest.approx(expected)


def test_a_table_of_counts_and_the_advice_about_it(run, save):
    save(COUNTS.replace('"', "").replace(",000", "000"), "census.csv")
    line = "match train.csv census.csv --on g -o out.csv"
    flags = run(line, status=2).stderr.rpartition("give ")[2].strip().removesuffix(".")
    assert shlex.split(flags) == ["--target-weights", "Freq"]
    summary = run(f"{line} {flags}").stdout
    assert "table of counts" in summary
    assert "give --total target." in summary
    run(f"{line} {flags} --total target")
    assert weights() == pytest.approx([800] * 5)


def test_counts_with_marks_of_thousands_are_counts_too(run, save):
    save(COUNTS, "census.csv")
    assert "'Freq'" in run("match train.csv census.csv --on g", status=2).stderr


def test_a_weighted_sample_is_not_called_counts(run, save):
    save("g,y,w\na,1.5,3\nb,2.5,1\n", "sample.csv")
    assert "weighted sample" in run("match train.csv sample.csv --on g --target-weights w").stdout


def test_a_line_of_margins_may_give_a_total(run, save):
    save("variable,level,value\ng,a,30\ng,b,10\ny,total,125\n", "margins.csv")
    run("match train.csv margins.csv --total target -o out.csv")
    written = pd.read_csv("out.csv")
    assert written["weight"].sum() == pytest.approx(40)
    assert written["weight"] @ written["y"] == pytest.approx(125)


def test_the_advice_on_codes_is_a_flag(run, save):
    save("state\n" + "".join(f"{k % 30}\n" for k in range(300)))
    save("state\n" + "".join(f"{k % 30}\n" * (1 + k % 2) for k in range(300)), "target.csv")
    assert "give --levels state." in run("match train.csv target.csv --on state").stdout
    assert "codes" not in run("match train.csv target.csv --on state --levels state").stdout


def test_a_percentage_beside_a_fraction_is_refused(run, save):
    save("variable,level,share\ng,a,48%\ng,b,0.52\n", "margins.csv")
    assert "'0.52' among percentages" in run("match train.csv margins.csv", status=2).stderr


def test_quotes_after_a_space_are_no_part_of_a_label(run, save):
    save('x, "g"\n1, "a"\n2, "a"\n3, "a"\n4, "b"\n')
    save("g\na\nb\n", "target.csv")
    run("match train.csv target.csv --on g -o out.csv")
    assert weights() == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
