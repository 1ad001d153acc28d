"""Dask tables give the weights of the same rows in memory."""

import contextlib
import logging

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.core.blocks import Blocks, DaskBlocks
from cvxmatch.core.control import Control
from cvxmatch.tables import quantiles

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


def table(rows, shift, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(shift, 1, rows)
    frame = pd.DataFrame(
        {
            "x": x,
            "z": 1e6 + x + rng.normal(size=rows),
            "tied": np.where(x < 0.5, 0, x.round(1)),
            "g": rng.choice(list("abc"), rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=rows), "D"),
            "user": rng.integers(1200, size=rows),
            "base": rng.uniform(0.5, 2, rows),
        }
    )
    frame.loc[::17, "tied"] = np.nan
    frame.loc[rows - rows // 100 :, "g"] = "only in the last partition"
    frame.loc[100:119, "base"] = 0
    return frame


def split(frame, cuts=(0, 0, 1, 100, 120, 120, 900)):
    """Partitions that are empty, of one row, and all of base weight zero."""
    ends = [*cuts, len(frame)]
    return dd.from_map(
        lambda k: frame.iloc[ends[k] : ends[k + 1]], range(len(cuts)), meta=frame[:0]
    )


TRAIN, TARGET = table(12_007, 0, 0), table(3001, 0.2, 1)
PROBLEMS = {
    "bins and levels": {"on": ["x", "tied", "g", "day"]},
    "entropy": {"on": ["x", "g", cm.Mean("z")], "distance": "entropy", "bounds": (0.5, 1.6)},
    "weights": {
        "on": [cm.Cross("g", cm.Bins("x", 3, "equal"))],
        "base_weights": "base",
        "target_weights": "base",
        "total": 5,
    },
    "derived": {
        "on": [cm.Components(1, ["x", "z"]), cm.Expectations(lambda t: t["x"] ** 2)],
        "strength": 4,
    },
    "many levels": {"on": [cm.Levels("user", strength=2), cm.Bins("x", within=0.01), cm.Mean("z")]},
}


@pytest.mark.parametrize("options", PROBLEMS.values(), ids=PROBLEMS)
def test_the_same_weights(options):
    whole, train = cm.match(TRAIN, TARGET, **options), split(TRAIN)
    parted = cm.match(train, split(TARGET), **options)
    assert parted.weights.npartitions == train.npartitions
    assert_allclose(train.assign(w=parted.weights).compute()["w"], whole.weights, atol=1e-7)
    pd.testing.assert_frame_equal(parted.balance(), whole.balance(), atol=1e-7)
    assert repr(parted).split("Certified")[0] == repr(whole).split("Certified")[0]


def test_declarations_values_and_verifying():
    def solve(train):
        p = cm.Matching(train, TARGET, ["g"], bounds=(0.6, 3))
        miss = p.share("x") - p.target_share("x")
        solution = p.subject_to(cp.norm1(miss) <= 0.05, p.mean("x", where={"g": "a"}) <= 0).solve()
        return solution, solution.value(p.mean("z"))

    (whole, expected), (parted, found) = solve(TRAIN), solve(split(TRAIN))
    assert_allclose(parted.weights.compute(), whole.weights, atol=1e-6)
    assert found == pytest.approx(expected, abs=1e-6)
    assert cm.verify(parted.problem, parted.weights).ok
    assert not cm.verify(parted.problem, parted.weights * 1.001).feasible
    assert_allclose(whole.weigh(split(TRAIN)).compute(), whole.weights, atol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1.0])
@pytest.mark.parametrize("row", [100, 500, 501], ids=["weightless part", "weightless row", "row"])
def test_one_wrong_weight_is_found(row, value):
    train = TRAIN.assign(base=TRAIN["base"].mask(TRAIN.index == 500, 0))
    problem = cm.Matching(train, TARGET, ["g"], base_weights="base")
    weights = pd.Series(problem.solve().weights).mask(train.index == row, value)
    assert not cm.verify(problem.replace(train=split(train)), split(weights)).feasible


def test_stored_weights_are_paired_by_position(tmp_path):
    """Files without an index number their rows from 0, so an index says nothing."""
    weights = cm.match(TRAIN, TARGET, ["g"]).weights
    for name, frame in {"train": TRAIN, "weights": pd.DataFrame({"w": weights})}.items():
        split(frame).to_parquet(tmp_path / name, write_index=False)
    problem = cm.Matching(dd.read_parquet(tmp_path / "train"), TARGET, ["g"])
    assert cm.verify(problem, dd.read_parquet(tmp_path / "weights")["w"]).ok


def test_shuffled_rows_keep_their_weights():
    whole = cm.match(TRAIN, TARGET, ["g"])
    train = split(TRAIN, (0, 900, 5000)).shuffle("user")
    weights = whole.weigh(train)
    assert_allclose(train.assign(w=weights).compute()["w"].sort_index(), whole.weights)
    assert cm.verify(whole.problem.replace(train=train), weights).ok


def test_methods_are_compared():
    found = cm.compare(cm.Matching(split(TRAIN, (0, 900)), TARGET, ["g"]))
    assert found["method"].tolist() == ["newton", "jacobi", "reduced"]
    assert found["ok"].all()
    assert found["distance"].max() < 1e-6


def test_infeasibility_is_proved_across_partitions():
    """The highest mean puts the upper bound on the upper half, and the lower bound on the rest."""
    x = np.sort(TRAIN["x"])
    highest = np.average(x, weights=np.where(np.arange(len(x)) < len(x) / 2, 0.7, 1.3))
    with pytest.raises(cm.InfeasibleError) as caught, dask.config.set(scheduler="sync"):
        cm.match(split(TRAIN, (0, 900)), {"x": 0.5}, bounds=(0.7, 1.3))
    assert caught.value.remedy.within == pytest.approx((0.5 - highest) / x.std(), rel=0.01)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda p: p.solve("cvxpy"), "Dask"),
        (lambda p: p.mean(TRAIN["x"].to_numpy()), "Dask"),
        (lambda p: p.solve().estimate("x"), "Dask"),
        (lambda p: p.replace(base_weights=TRAIN["base"]), "name of a column"),
        (lambda p: p.replace(on=["gg"]), "Did you mean 'g'"),
        (lambda p: p.replace(train=split(TRAIN[:0])), "no rows"),
        (lambda p: cm.verify(p, np.ones(len(TRAIN))), "Dask series"),
        (lambda p: cm.verify(p, split(TRAIN)), "Dask series"),
        (lambda p: cm.verify(p, split(TRAIN[:-1])["base"]), "11,107 rows have 11,106 weights"),
    ],
)
def test_refusals(act, words):
    with pytest.raises(cm.InputError, match=words):
        act(cm.Matching(split(TRAIN), TARGET, ["g"]))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 10**6),
    st.integers(1, 12),
    st.sampled_from([-1, 0, 1, 6]),
    st.sampled_from([2, 5, 4096]),
)
def test_edges_do_not_depend_on_the_partitions(seed, bins, digits, sketch):
    rng = np.random.default_rng(seed)
    values = (rng.exponential(size=rng.integers(1, 400)) ** 3).round(digits)
    values = np.sort(values) if seed % 2 else values
    parts = np.split(values, np.sort(rng.integers(len(values), size=rng.integers(5))))
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="sync"):
        patch.setattr(quantiles, "_SKETCH", sketch)
        found = quantiles.quantile_edges(DaskBlocks([dask.delayed(part) for part in parts]), bins)
    assert found.tolist() == quantiles.quantile_edges(Blocks(values), bins).tolist()


def test_a_cluster_gives_the_same_weights_even_if_a_worker_stops(tmp_path, monkeypatch):
    split(TRAIN).to_parquet(tmp_path / "train")
    options = PROBLEMS["entropy"]
    expected = cm.match(TRAIN, TARGET, **options).weights
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "silence_logs": logging.CRITICAL,
    }
    with distributed.LocalCluster(**cluster) as local, distributed.Client(local) as client:
        problem = cm.Matching(dd.read_parquet(tmp_path / "train"), TARGET, **options)
        assert_allclose(problem.solve().weights.compute(), expected, atol=1e-7)
        record, lost = Control.record, []

        def record_and_stop_a_worker(history, *row):
            record(history, *row)
            if len(history.iterations) == 2:
                address, held = max(client.has_what().items(), key=lambda pair: len(pair[1]))
                lost.extend(held)
                [worker] = [w for w in local.workers.values() if w.worker_address == address]
                with contextlib.suppress(OSError):
                    local.sync(worker.close)

        monkeypatch.setattr(Control, "record", record_and_stop_a_worker)
        assert_allclose(problem.solve().weights.compute(), expected, atol=1e-7)
        assert lost
        assert len(client.scheduler_info()["workers"]) == 1
