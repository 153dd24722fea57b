"""Weekly series side by side, as arrays."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from geostyle.core.arrays import BoolArray, FloatArray

SERIES = ["city", "attribute", "value"]
"""The columns that identify a series."""

YEAR = 365.2425 / 7
"""A year, in weeks."""


@dataclass(frozen=True)
class Panel:
    """Series on one axis of consecutive weeks.

    `share` and `n` have shape (series, weeks). `share` is NaN where a week was not observed;
    `n` is NaN there too, and wherever the denominator is unknown.
    """

    series: pl.DataFrame
    start: date
    share: FloatArray
    n: FloatArray

    @classmethod
    def from_trends(cls, trends: pl.DataFrame) -> Panel:
        """The panel of a non-empty table with `SERIES`, `week`, `share` and `n`."""
        series = trends.select(SERIES).unique().sort(SERIES)
        start: date = trends.select(pl.col("week").min()).item()
        cells = trends.join(series.with_row_index("row"), on=SERIES).select(
            "row",
            "share",
            pl.col("n").cast(pl.Float64),
            column=(pl.col("week") - start).dt.total_days() // 7,
        )
        row, column = cells["row"].to_numpy(), cells["column"].to_numpy()
        share, n = np.full((2, series.height, column.max() + 1), np.nan)
        share[row, column] = cells["share"].to_numpy()
        n[row, column] = cells["n"].to_numpy()
        return cls(series, start, share, n)

    @classmethod
    def capped(cls, trends: pl.DataFrame) -> Panel:
        """The panel in which no uploader weighs much, if the table has those columns."""
        if "capped_n" in trends.columns:
            trends = trends.with_columns(n="capped_n", share="capped_share")
        return cls.from_trends(trends)

    @property
    def observed(self) -> BoolArray:
        return ~np.isnan(self.share)

    def week(self, column: int) -> date:
        """The Monday of a column, which may lie beyond the panel."""
        return self.start + timedelta(weeks=int(column))


def monday(day: pl.Expr) -> pl.Expr:
    return day.cast(pl.Date).dt.truncate("1w")
