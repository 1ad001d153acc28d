import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cvxmatch.core.files import replacing
from cvxmatch.files.reading import read_table
from cvxmatch.files.writing import write_table

WEIGHTS = np.array([1 / 3, 2e-300])


def test_cells_and_header_are_unchanged(save):
    lines = [',a,a,"say ""x""; --",rowid', '0,01234, 1.50 ,"two\nlines",', "1,F,NA,[red],1e3"]
    write_table(read_table(save("\n".join(lines))), "it's", WEIGHTS, Path("out.csv"))
    added = ["it's", "0.3333333333333333", "2e-300"]
    expected = "".join(f"{line},{cell}\n" for line, cell in zip(lines, added, strict=True))
    assert Path("out.csv").read_text() == expected


def test_the_name_chooses_the_format(save):
    table = read_table(save(",b\n1,x\n2,y\n"))
    for name in ("OUT.TSV.GZ", "out.parquet"):
        write_table(table, 'w"', np.array([0.5, 1.5]), Path(name))
    assert gzip.decompress(Path("OUT.TSV.GZ").read_bytes()).endswith(b"1\tx\t0.5\n2\ty\t1.5\n")
    written = pd.read_parquet("out.parquet").to_dict("list")
    assert written == {"column0": ["1", "2"], "b": ["x", "y"], 'w"': [0.5, 1.5]}


def test_parquet_keeps_its_types():
    frame = pd.DataFrame({"rowid": np.int16([7, 7]), "x": np.float32([0.1, 2]), "b": [True, False]})
    frame.to_parquet("in.parquet")
    table = read_table(Path("in.parquet"))
    write_table(table, "weight", WEIGHTS, Path("out.parquet"))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.assign(weight=WEIGHTS))
    write_table(table, "weight", WEIGHTS, Path("out.csv"))
    assert Path("out.csv").read_text().splitlines()[1] == "7,0.1,true,0.3333333333333333"


def test_rows_and_weights_stay_in_step_in_a_file_that_is_read_in_parallel(save):
    numbers = np.arange(300_000)
    table = read_table(save("n,pad\n,\n" + "".join(f"{n},{'x' * 40}\n" for n in numbers)))
    values = table.column("n").values("cell::DOUBLE").to_numpy()
    write_table(table, "weight", values, Path("out.csv"))
    written = pd.read_csv("out.csv")
    assert (written["n"] == numbers).all()
    assert (written["weight"] == numbers).all()


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(save):
    path = save("old", "out.csv")

    def interrupted():
        with replacing(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), list(Path().iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_permissions(save):
    path = save("old", "out.csv")
    path.chmod(0o600)
    mode = path.stat().st_mode
    with replacing(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)
