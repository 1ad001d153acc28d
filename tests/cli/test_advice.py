"""Every piece of advice works when followed."""

import json
from pathlib import Path

import pandas as pd
import pytest

MATCH, PLAIN = "match t.csv u.csv", "g,x\na,1\na,2\nb,3\nb,5\n"
SKEWED = "g,x\na,1\nb,3\nb,5\nb,4\nb,1\n"
# The training file, the target, the command line, and the flags that its error advises.
CASES = [
    ("g\nMálaga\nOslo\n".encode("cp1252"), None, f"{MATCH} --on g", "--encoding"),
    (PLAIN.encode("utf-16"), PLAIN, f"{MATCH} --on g", "--encoding"),
    ('g\tx\n"Heroes\t1\nb\t2\n', None, f"{MATCH} --on g", "--quotes"),
    ('x\tg\n"Heroes\ta\n12"\ta\nb\tb\n', None, f"{MATCH} --on g", "--quotes --quotes"),
    ("g,x\na,1\ng,x,z\na,1,1\n", "z\n1\n", f"{MATCH} --on z", "--skip"),
    ("g,x\nResponse,\na,1\nb,2\n", PLAIN, f"{MATCH} --on g", "--header-rows --header-rows"),
    ('x\n"1,234"\n17\n', None, f"{MATCH} --on x", "--decimal --decimal"),
    ("x\n1,5\n2,5\n", None, f"{MATCH} --on x", "--separator"),
    ("x\n01/02/2024\n", None, f"{MATCH} --on x", "--dates --dates"),
    ('"x, y",g\n1,a\n2,a\n3+,a\n', None, f"""{MATCH} --on '"x, y"'""", "--labels"),
    ("x\n1\n2\n", "x\none\ntwo\n", f"{MATCH} --on x --strength 1", "--labels"),
    ("x\n03/15/55\n", None, f"{MATCH} --on x", "--labels"),
    ("x\n2024-06-01 12:00:00 BST\n", None, f"{MATCH} --on x", "--labels"),
    ("g,weight\na,1\n", None, f"{MATCH} --on g -o out.csv", "--weight-column"),
    (PLAIN, "g,x\na,1\nb,3\n", MATCH, "--layout"),
    (PLAIN, "v,l,2010,2020\ng,a,40,50\ng,b,60,50\n", MATCH, "--values --values"),
    (PLAIN, SKEWED, f"{MATCH} --on g --bounds 0.9,1.1", "--within --bounds --strength"),
    (PLAIN, SKEWED, f"{MATCH} --on g --distance logit", "--bounds"),
    (PLAIN, SKEWED, f"{MATCH} --on g --method jacobi --damping 0.1 --max-iter 1", "--max-iter"),
    (PLAIN, SKEWED, f"{MATCH} --on g --distance entropy --time-limit 1e-9", "--time-limit"),
    (PLAIN, None, "dual t.csv --on x --n 4 --bins 3 --cap 0.5 --method multiplicative", "--method"),
    (PLAIN, SKEWED, f"{MATCH} --on g --distance entropy --solver OSQP", "--solver"),
    (PLAIN, "g\na\nb\nc\n", f"{MATCH} --on g", "--within --strength"),
    (
        PLAIN,
        None,
        "dual t.csv --on x --n 4 --bins 4 --method stochastic --time-limit 1e-9",
        "--time-limit",
    ),
    (PLAIN, None, "density t.csv --on x --count 10 --time-limit 1e-9", "--time-limit"),
    ("x\n1\n1\n", None, "density t.csv --on x --count 10", "--bandwidth"),
]


def follow(run, line, status):
    """Run a line again with each piece of its advice, and return the flags that were advised."""
    error = json.loads(run(f"{line} --json", status).stdout)["error"]
    for advice in error["advice"]:
        assert f"{advice['purpose']}, give {advice['option']}." in error["message"]
        assert json.loads(run(f"{line} {advice['option']} --json").stdout)["ok"]
    return [advice["option"].split()[0] for advice in error["advice"]]


@pytest.mark.parametrize(("train", "target", "line", "flags"), CASES, ids=[c[3] for c in CASES])
def test_advice_works_when_followed(run, save, train, target, line, flags):
    save(train, "t.csv")
    if target is None:
        line = line.replace("u.csv", "t.csv")
    else:
        save(target, "u.csv")
    unsolved = flags.split()[0] in ("--within", "--max-iter", "--time-limit")
    assert follow(run, line, 1 if unsolved else 2) == flags.split()


def test_the_advice_for_a_folder_of_numbers_and_a_file_of_codes(run, save):
    Path("t").mkdir()
    pd.DataFrame({"zip": [90210, 10001]}).to_parquet("t/a.parquet")
    save("zip\n90210\n10001\n01234\n", "u.csv")
    assert follow(run, "match t u.csv --on zip --strength 1", 2) == ["--labels"]
