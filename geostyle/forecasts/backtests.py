"""Rolling-origin backtests. A model sees no week, of any city, after its origin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from geostyle.core.arrays import IntArray
from geostyle.core.series import SERIES
from geostyle.forecasts.driver import FORECASTERS, Band, forecast_band
from geostyle.forecasts.history import HORIZON, History

ORIGINS = (26, 52, 78)
"""Weeks before the end."""

CHEAP = ("mean", "last", "linear", "seasonal_naive")

_TRAINING_WEEKS = 12
_COHORT_WEEKS = 13
_MOST_COHORTS = 6


def backtest(
    history: History,
    models: Sequence[str],
    origins: Sequence[int] = ORIGINS,
    intervals: bool = True,
) -> pl.DataFrame:
    """Each model's errors for each series, over 1 and 26 weeks.

    Series too short for any of the origins are scored a week ahead, on their last three weeks.
    """
    scored = []
    for origin, chosen, horizons in _trials(history, origins):
        rows, past = history.until(origin)
        tested = np.flatnonzero(np.isin(rows, chosen))
        truth = history.after(rows[tested], past.last[tested])
        people = replace(history, share=history.n).after(rows[tested], past.last[tested])
        base = np.maximum(truth, np.nan_to_num(1 / people))  # as in the paper, k = 0 counts as 1
        # The others matter only as lenders, to the one model that borrows.
        for model in models:
            given, at = (
                (past, tested) if model == "default" else (past[tested], np.arange(len(tested)))
            )
            if intervals:
                band = forecast_band(given, model)
            else:
                share = FORECASTERS[model](given).share
                band = Band(share, share * np.nan, share * np.nan)
            miss = abs(band.share[at] - truth)
            inside = (band.low[at] <= truth + 1e-12) & (truth - 1e-12 <= band.high[at])
            for horizon in horizons:
                seen, positive = ~np.isnan(truth[:, :horizon]), base[:, :horizon] > 0
                sums = {
                    "weeks": seen.sum(axis=1),
                    "miss": np.nansum(miss[:, :horizon], axis=1),
                    "positive": positive.sum(axis=1),
                    "relative": (miss / np.maximum(base, 1e-300))[:, :horizon].sum(
                        axis=1, where=positive
                    ),
                    "inside": inside[:, :horizon].sum(axis=1) if intervals else None,
                }
                series = past.series[tested].select(SERIES)
                scored.append(series.with_columns(model=pl.lit(model), horizon=horizon, **sums))
    if not scored:
        return pl.DataFrame()
    weeks, nonzero = pl.col("weeks").sum(), pl.col("positive").sum()
    return (
        pl.concat(scored)
        .filter(pl.col("weeks") > 0)
        .group_by(*SERIES, "model", "horizon")
        .agg(
            weeks,
            mae=pl.col("miss").sum() / weeks,
            mape=pl.when(nonzero > 0).then(100 * pl.col("relative").sum() / nonzero),
            coverage=pl.col("inside").sum() / weeks if intervals else pl.lit(None, pl.Float64),
        )
    )


def summary(errors: pl.DataFrame) -> pl.DataFrame:
    """Means over all scored weeks, for attributes (phrases among them) and for styles."""
    if errors.is_empty():
        return errors
    kind = (
        pl.when(pl.col("attribute") == "style").then(pl.lit("style")).otherwise(pl.lit("attribute"))
    )

    def mean(name: str) -> pl.Expr:
        weeks = pl.col("weeks").filter(pl.col(name).is_not_null()).sum()
        return (
            pl.when(weeks > 0)
            .then((pl.col(name) * pl.col("weeks")).sum() / weeks)
            .round(9)
            .alias(name)
        )

    groups = errors.sort(SERIES).group_by("model", "horizon", kind=kind)
    return groups.agg(mean("mae"), mean("mape"), mean("coverage"), series=pl.len())


def _trials(
    history: History, origins: Sequence[int]
) -> Iterator[tuple[int, IntArray, tuple[int, ...]]]:
    """Each origin, the rows scored from it, and their horizons.

    Series that end at about the same time share origins. The largest such cohorts are scored.
    """
    cohorts, left = [], np.argsort(history.last, kind="stable")
    while len(left):
        near = history.last[left] > history.last[left[-1]] - _COHORT_WEEKS
        cohorts.append(left[near])
        left = left[~near]
    for rows in sorted(cohorts, key=len, reverse=True)[:_MOST_COHORTS]:
        end, start = int(np.median(history.last[rows])), history.last[rows] - history.weeks[rows]
        for back in origins:
            if (ready := end - back - start >= _TRAINING_WEEKS).any():
                yield end - back, rows[ready], (1, min(back, HORIZON))
        young = end - min(origins) - start < _TRAINING_WEEKS
        for back in (1, 2, 3):
            if (ready := young & (end - back - start >= 4)).any():
                yield end - back, rows[ready], (1,)


def as_in_table_2(history: History) -> History:
    """The paper's protocol: five weeks off each end, k = 0 as 1, and k = n as n − 1."""
    early = (
        np.arange(history.share.shape[1]) < (history.share.shape[1] - history.weeks + 5)[:, None]
    )
    least = np.nan_to_num(np.minimum(1 / history.n, 0.5))
    share = np.where(early, np.nan, np.clip(history.share, least, 1 - least))
    return replace(history, share=share).until(history.last - 5)[1]
