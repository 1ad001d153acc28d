import pandas as pd

import cvxmatch as cm


def test_weather_is_complete_and_typed():
    table = cm.datasets.weather()
    assert table.iloc[0].tolist() == ["EWR", 1, 1, 1, 39.02, 26.06, 59.37, 10.36, 10.0]
    assert sorted(table["origin"].unique()) == ["EWR", "JFK", "LGA"]
    assert table.notna().all(axis=None)


def test_the_split_sets_december_apart():
    train, target = cm.datasets.weather_split()
    assert set(train["month"]) == set(range(1, 12))
    assert set(target["month"]) == {12}
    assert len(train) + len(target) == 5223
    assert target.index.equals(pd.RangeIndex(429))
