"""What trends and fits say at a glance: regions, risers and fallers, and seasons."""

import numpy as np
import polars as pl

from geostyle.core.series import SERIES, YEAR
from geostyle.forecasts.history import History
from geostyle.trends.weekly import count_trends

WINDOW = 13

_FALSE_DISCOVERY_RATE = 0.05
_ANNUAL_PERIODS = (43, 62)


def region_trends(trends: pl.DataFrame, cities: pl.DataFrame) -> pl.DataFrame:
    """Trends with a continent or `World` as `city`. Cities weigh by n, or alike if any has none."""
    rows = trends.filter(pl.col("attribute") != "style").join(
        cities.select("city", "continent"), on="city"
    )
    regions = [
        rows.drop_nulls("continent").with_columns(city="continent"),
        rows.with_columns(city=pl.lit("World")),
    ]
    n, share = pl.col("n"), pl.col("share")
    pooled = pl.when(n.has_nulls()).then(share.mean()).otherwise((share * n).sum() / n.sum())
    weekly = (
        pl.concat(regions)
        .group_by(*SERIES, "week")
        .agg(n=pl.when(~n.has_nulls()).then(n.sum()), share=pooled.round(12), cities=pl.len())
    )
    return count_trends(weekly)


def movers(history: History) -> pl.DataFrame:
    """Each series' last 13 weeks against the same weeks a year before, which cancels the season.

    A series with no such weeks is set against the 13 weeks before, or its own first half, and is
    never called significant.
    """
    from scipy.stats import false_discovery_control, t

    share = np.pad(history.share, ((0, 0), (52 + WINDOW, 0)), constant_values=np.nan)
    now = share[:, -WINDOW:]
    adjusted = (~np.isnan(now + share[:, -52 - WINDOW : -52])).sum(axis=1) >= 6
    lag = np.where(adjusted, 52, np.clip(history.weeks // 2, 1, WINDOW))
    before = np.take_along_axis(share, np.arange(-WINDOW, 0) - lag[:, None], axis=1)
    change = np.ma.masked_invalid(
        np.where(np.arange(-WINDOW, 0) >= -lag[:, None], now - before, np.nan)
    )
    count, mean = change.count(axis=1), change.mean(axis=1)
    rest = change - mean[:, None]
    # Neighbouring weeks share their weather, so they count as fewer.
    echo = ((rest[:, 1:] * rest[:, :-1]).sum(axis=1) / (rest**2).sum(axis=1)).filled(0).clip(0, 0.6)
    error = (
        change.std(axis=1, ddof=1) * np.sqrt((1 + echo) / (1 - echo) / np.maximum(count, 1))
    ).filled(np.inf)
    p = 2 * np.asarray(
        t.sf(abs(mean.filled(0)) / np.maximum(error, 1e-9), np.maximum(count - 1, 1))
    )
    q = np.ones(len(p))
    q[adjusted] = false_discovery_control(p[adjusted]) if adjusted.any() else []
    table = history.series.select(SERIES).with_columns(
        week=history.dates(),
        share=np.ma.array(now, mask=change.mask).mean(axis=1).filled(0),
        change=mean.filled(0),
        p_value=p,
        net_of_season=adjusted,
        significant=q < _FALSE_DISCOVERY_RATE,
    )
    direction = pl.when(pl.col("change") > 0).then(pl.lit("rising")).otherwise(pl.lit("falling"))
    return table.filter(count >= 3).with_columns(direction=direction)


def seasons(fits: pl.DataFrame) -> pl.DataFrame:
    """The peak of each curve that has about a year's period and stands clear of its residuals.

    The peak is the one nearest the middle of the data, where a period that is a little off has
    not yet moved it. φ itself cannot be compared, since it counts from each series' origin.
    """
    period = 2 * np.pi / pl.col("omega")
    amplitude = (pl.col("r") * pl.col("m_cyc")).abs() * (1 - (-2 * pl.col("k")).exp())
    crest = (np.pi / 2 * pl.col("m_cyc").sign() - pl.col("phi")) / pl.col("omega")
    peak = crest + period * ((pl.col("weeks") / 2 - crest) / period).round()
    day = pl.col("origin") + pl.duration(days=(7 * peak + 3).round().cast(pl.Int64))
    return fits.filter(
        period.is_between(*_ANNUAL_PERIODS), amplitude > 1.5 * pl.col("rmse")
    ).select(
        *SERIES,
        peak_week=day.dt.week(),
        phase=2 * np.pi * (day.dt.ordinal_day() - 1) / (7 * YEAR),
        amplitude=amplitude,
        spikiness="k",
        surge=pl.when(pl.col("m_cyc") > 0).then(pl.lit("up")).otherwise(pl.lit("down")),
        period=period,
    )
