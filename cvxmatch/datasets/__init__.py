"""Real data that ships with the package."""

from importlib import resources

import pandas as pd

__all__ = ["weather", "weather_split"]


def weather() -> pd.DataFrame:
    """Weather at New York's three airports in 2013.

    This is every fifth hourly reading of `weather` in the R package nycflights13 (CC0). The
    columns are `origin` (the airport), `month`, `day`, `hour`, `temp` and `dewp` (temperature and
    dew point, °F), `humid` (relative humidity, %), `wind_speed` (mph) and `visib` (miles).

    Returns:
        A new table, with a row for each reading.

    >>> weather().shape
    (5223, 9)
    """
    with resources.files(__name__).joinpath("weather.csv").open("rb") as file:
        return pd.read_csv(file)


def weather_split() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The weather of January to November, and that of December: a training table and its target.

    Returns:
        The two tables, with the columns of `weather`.

    >>> train, target = weather_split()
    >>> len(train), len(target)
    (4794, 429)
    """
    table = weather()
    december = table["month"] == 12
    return table[~december].reset_index(drop=True), table[december].reset_index(drop=True)
