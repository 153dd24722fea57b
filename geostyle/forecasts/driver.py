"""One driver for every forecaster: its forecast, with 90% intervals from its past errors."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray
from geostyle.core.series import SERIES
from geostyle.core.statistics import nan_median
from geostyle.forecasts import baselines
from geostyle.forecasts.ensemble import ensemble
from geostyle.forecasts.history import HORIZON, Forecast, Forecaster, History, LogScale

TABLE_2: dict[str, Forecaster] = {
    "mean": baselines.mean,
    "last": baselines.last,
    "ar": baselines.autoregression,
    "var": baselines.vector_autoregression,
    "es": baselines.exponential_smoothing,
    "linear": baselines.linear,
    "sinusoid": baselines.sinusoid,
    "sinusoid_linear": baselines.sinusoid_plus_linear,
    "cyclic": baselines.cyclic,
    "curve": baselines.curve,
}
FORECASTERS: dict[str, Forecaster] = {
    "default": ensemble,
    "seasonal_naive": baselines.seasonal_naive,
    **TABLE_2,
}

_REHEARSALS: dict[str, Forecaster] = {"default": partial(ensemble, learn=False)}
"""Cheaper stand-ins that err as their models do, for measuring past errors."""

_SPANS = ((0, 1), (1, 4), (4, 10), (10, 18), (18, HORIZON))  # weeks ahead whose errors are pooled
_REHEARSED_SERIES = 500
_PRIOR_ERRORS = 40  # the normal quantiles count as this many errors


@dataclass(frozen=True)
class Band:
    """All are (series, `HORIZON`)."""

    share: FloatArray
    low: FloatArray
    high: FloatArray


def forecast_band(history: History, model: str = "default", today: date | None = None) -> Band:
    """The interval is the model's spread, stretched so that it would have held nine in ten of its
    past errors over all these series (split conformal prediction)."""
    known = history.without_partial_week(today)
    forecast, scale = FORECASTERS[model](known), LogScale.of(known.share)
    centre, spread = scale.forward(forecast.share), _spread(forecast, known)
    errors = _past_errors(history, _REHEARSALS.get(model, FORECASTERS[model]))
    quantiles, found = np.zeros((2, 1, HORIZON)), np.array([-1.645, 1.645])
    for start, end in _SPANS:
        own = errors[:, start:end][~np.isnan(errors[:, start:end])]
        if len(own):  # horizons with no errors yet keep the last one's stretch
            trust = len(own) / (len(own) + _PRIOR_ERRORS)
            found = trust * np.quantile(own, [0.05, 0.95]) + (1 - trust) * found
        quantiles[:, 0, start:end] = [[min(found[0], -0.1)], [max(found[1], 0.1)]]
    low, high = scale.back(centre + quantiles * spread)
    return Band(forecast.share, np.minimum(low, forecast.share), np.maximum(high, forecast.share))


def _spread(forecast: Forecast, history: History) -> FloatArray:
    """The model's own, else the series' usual step; never below the sampling error of a week."""
    scale = LogScale.of(history.share)
    steps = abs(np.diff(scale.forward(history.share[:, -53:]), axis=1, prepend=np.nan))
    usual = np.nansum(steps, axis=1, keepdims=True) / np.maximum(
        (steps >= 0).sum(1, keepdims=True), 1
    )
    spread = (
        usual * (1 + np.arange(HORIZON) / 13) ** 0.5 if forecast.spread is None else forecast.spread
    )
    n = nan_median(history.n[:, -8:])[:, None]
    p = np.clip(forecast.share, 0.5 / (n + 1), 1 - 0.5 / (n + 1))
    sampling = np.sqrt(p * (1 - p) / n) / (p + scale.offset)
    few = np.where(history.weeks < 4, 0.15, 1e-3)[:, None]
    return np.fmax(np.maximum(spread, few), 0.7 * sampling)


def _past_errors(history: History, forecaster: Forecaster) -> FloatArray:
    """In units of the spread, from up to three origins in each series' own past."""
    cities = history.series["city"].rank("dense").to_numpy()
    history = history[np.flatnonzero((cities - 1) % -(-len(cities) // _REHEARSED_SERIES) == 0)]
    errors: list[FloatArray] = [np.zeros((0, HORIZON))]
    for part, most in ((6, 17), (3, 35), (2, 52)):
        back = np.clip(history.weeks // part, 1, most)
        rows, past = history.until(history.last - np.where(history.weeks > 5, back, 10**6))
        if len(rows):
            forecast, scale = forecaster(past), LogScale.of(past.share)
            miss = scale.forward(history.after(rows, past.last)) - scale.forward(forecast.share)
            errors.append(miss / _spread(forecast, past))
    return np.concatenate(errors)


def band_table(history: History, band: Band) -> pl.DataFrame:
    """A row for each series and week ahead, with `made_from`, the series' last week."""
    rows = history.series.select(SERIES).with_columns(made_from=history.dates())
    rows = rows[np.arange(rows.height).repeat(HORIZON)]
    ahead = pl.Series(np.tile(np.arange(1, HORIZON + 1), len(history.last)))
    return rows.with_columns(
        week=pl.col("made_from") + pl.duration(weeks=pl.lit(ahead)),
        **{name: values.ravel() for name, values in vars(band).items()},
    )


def with_annual_events(
    forecasts: pl.DataFrame, events: pl.DataFrame, risers: pl.DataFrame
) -> pl.DataFrame:
    """Puts each annual event's rise in its next expected week, if the model has not.

    The model itself repeats events that keep their date; this serves those that follow the moon.
    The attribute's other values give way, so that sums hold.
    """
    due = events.drop_nulls("next_expected").select("event", "city", week="next_expected")
    rises = (
        due.join(risers, on="event")
        .group_by(*SERIES, "week")
        .agg(rise=(pl.col("share") - pl.col("expected")).max())
    )
    share, cell = pl.col("share"), ["city", "attribute", "week"]
    usual = share.rolling_median(9, min_samples=1, center=True).over(SERIES)
    rows = forecasts.join(rises, on=[*SERIES, "week"], how="left", maintain_order="left")
    rows = rows.with_columns(
        added=((usual + 0.7 * pl.col("rise")).clip(0, 1) - share).clip(0).fill_null(0)
    )
    raised = share + pl.col("added")
    total = share.sum().over(cell)
    whole = (total - 1).abs() < 1e-6
    new = raised * pl.when(whole).then(total / raised.sum().over(cell)).otherwise(1)
    return rows.with_columns(
        share=new.clip(0, 1),
        low=pl.min_horizontal("low", new),
        high=pl.max_horizontal(pl.col("high") + 2 * pl.col("added"), new).clip(0, 1),
    ).drop("rise", "added")
