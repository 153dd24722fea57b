"""What a forecaster is given and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import Panel
from geostyle.core.statistics import nan_median

HORIZON = 26

_MONDAY = date(1970, 1, 5)


@dataclass(frozen=True)
class History:
    """Series whose last weeks all stand in the last column, whenever those were.

    `share` and `n` are as in a `Panel`. `last` numbers each series' last week on one calendar.
    `series` has `city`, `attribute`, `value` and `latitude`.
    """

    series: pl.DataFrame
    share: FloatArray
    n: FloatArray
    last: IntArray

    @classmethod
    def from_panel(cls, panel: Panel, cities: pl.DataFrame | None = None) -> History:
        series = panel.series.with_columns(latitude=pl.lit(None, pl.Float64))
        if cities is not None:
            latitudes = cities.select("city", "latitude")
            series = panel.series.join(latitudes, on="city", how="left", maintain_order="left")
        end = (panel.start - _MONDAY).days // 7 + panel.share.shape[1] - 1
        return cls(series, panel.share, panel.n, np.full(series.height, end))._aligned()

    @cached_property
    def weeks(self) -> IntArray:
        """How many weeks each series spans."""
        return self.share.shape[1] - np.isnan(self.share).argmin(axis=1)

    def __getitem__(self, rows: IntArray) -> History:
        width = self.weeks[rows].max(initial=1)
        parts = (self.share[rows, -width:], self.n[rows, -width:], self.last[rows])
        return History(self.series[rows], *parts)

    def until(self, week: int | IntArray) -> tuple[IntArray, History]:
        """The rows that had begun by `week`, one for all or one each, and all that was known of them."""
        known = self.last[:, None] + np.arange(1 - self.share.shape[1], 1) <= np.reshape(
            week, (-1, 1)
        )
        share = np.where(known, self.share, np.nan)
        rows = np.flatnonzero(~np.isnan(share).all(axis=1))
        return rows, History(
            self.series[rows], share[rows], self.n[rows], self.last[rows]
        )._aligned()

    def after(self, rows: IntArray, last: IntArray) -> FloatArray:
        """What those rows held in the `HORIZON` weeks after `last`; NaN where unobserved."""
        width = self.share.shape[1]
        columns = (width + last - self.last[rows])[:, None] + np.arange(HORIZON)
        return np.where(
            columns < width, self.share[rows[:, None], columns.clip(max=width - 1)], np.nan
        )

    def dates(self, ahead: int = 0) -> pl.Series:
        return pl.Series(np.datetime64(_MONDAY) + np.timedelta64(7, "D") * (self.last + ahead))

    def without_partial_week(self, today: date | None) -> History:
        """Blanks a last week that is not over yet, or that has under half the usual people."""
        thin = self.n[:, -1] < nan_median(self.n[:, -9:]) / 2
        running = self.last >= ((today or date.max) - _MONDAY).days // 7
        share = self.share.copy()
        share[(thin | running) & (self.weeks > 1), -1] = np.nan
        return replace(self, share=share)

    def _aligned(self) -> History:
        width = self.share.shape[1]
        idle = np.isnan(self.share[:, ::-1]).argmin(axis=1)
        columns = np.arange(width) - idle[:, None]
        share, n = (
            np.where(columns >= 0, np.take_along_axis(x, columns.clip(0), axis=1), np.nan)
            for x in (self.share, self.n)
        )
        aligned = History(
            self.series, share, np.where(np.isnan(share), np.nan, n), self.last - idle
        )
        return aligned[np.arange(len(share))]


@dataclass(frozen=True)
class Forecast:
    """The next `HORIZON` weeks of each series, (series, weeks).

    `spread`, if the model has one, says how unsure it is of each, on the scale of `LogScale`.
    """

    share: FloatArray
    spread: FloatArray | None = None


Forecaster = Callable[[History], Forecast]


@dataclass(frozen=True)
class LogScale:
    """log(share + a part of the series' mean): seasons multiply, yet zeros stay finite."""

    offset: FloatArray

    @classmethod
    def of(cls, share: FloatArray, part: float = 0.3) -> LogScale:
        return cls(part * np.nanmean(share, axis=1, keepdims=True) + 1e-6)

    def forward(self, share: FloatArray) -> FloatArray:
        return np.log(share + self.offset)

    def back(self, z: FloatArray) -> FloatArray:
        return np.clip(np.exp(np.minimum(z, 1)) - self.offset, 0, 1)


def filled(y: FloatArray) -> FloatArray:
    """Gaps joined by straight lines; the first and last values carry on to the ends."""
    result, t = y.copy(), np.arange(y.shape[1])
    for row in np.flatnonzero(np.isnan(y).any(axis=1)):
        seen = ~np.isnan(y[row])
        result[row] = np.interp(t, t[seen], y[row, seen])
    return result
