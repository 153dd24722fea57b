"""A curve for every series: which ones may have a cycle, and the table of parameters."""

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray
from geostyle.core.series import Panel
from geostyle.settings import FitSettings
from geostyle.trends.batch_solver import batch_cycles
from geostyle.trends.curve import CurveParams, fit_weights, seasonal_curve, weighted_line
from geostyle.trends.scipy_solver import scipy_cycles

CYCLE_SPAN = 78
"""Weeks from first to last observation, about 18 months, before a series may have a cycle."""

CYCLE_POINTS = 18
"""Observed weeks that a cycle needs: three for each degree of freedom."""

SLOPE_POINTS = 4
"""Observed weeks that a slope needs; fewer get their mean."""

_SOLVERS = {"batch": batch_cycles, "scipy": scipy_cycles}


def fit_curves(trends: pl.DataFrame, settings: FitSettings | None = None) -> pl.DataFrame:
    """Eq. 4 for every series of a trends table. Each series' origin is its first week."""
    panel = Panel.from_trends(trends)
    params = fit_params(panel.share, panel.n, settings)
    first = panel.observed.argmax(axis=1)
    residual = seasonal_curve(params, np.arange(panel.share.shape[1], dtype=float)) - panel.share
    return panel.series.with_columns(
        **{name: pl.Series(values) for name, values in vars(params).items()}
    ).with_columns(
        phi=(pl.col("phi") + pl.col("omega") * pl.Series(first)) % (2 * np.pi),
        c_lin=pl.col("c_lin") + pl.col("m_lin") * pl.Series(first),
        origin=pl.Series([panel.week(column) for column in first]),
        weeks=pl.Series(panel.observed.sum(axis=1)),
        rmse=pl.Series(np.sqrt(np.nanmean(residual**2, axis=1))),
    )


def fit_params(
    share: FloatArray, n: FloatArray, settings: FitSettings | None = None
) -> CurveParams:
    """Eq. 4 for arrays laid out as in a `Panel`, with t = 0 at the first column."""
    settings = settings or FitSettings()
    y, weight = np.nan_to_num(share), fit_weights(share, n)
    observed = weight > 0
    t = np.arange(y.shape[1], dtype=float)
    points = observed.sum(axis=1)
    span = len(t) - observed[:, ::-1].argmax(axis=1) - observed.argmax(axis=1)
    line_error = _line_error(y, weight)
    may_cycle = (span >= CYCLE_SPAN) & (points >= CYCLE_POINTS) & (line_error > 1e-9)

    cycles = np.zeros((4, len(y)))
    if may_cycle.any():
        cycles[:, may_cycle] = _SOLVERS[settings.solver](y[may_cycle], weight[may_cycle])
    amplitude, k, omega, phi = cycles[:, :, None]
    rest = y - amplitude * np.exp(k * np.sin(omega * t + phi) - k)
    straight = _line_error(rest, weight) >= (1 - settings.cycle_gain) * line_error
    cycles[0, straight], rest[straight] = 0.0, y[straight]

    intercept, slope = weighted_line(rest, weight)
    few = points < SLOPE_POINTS
    intercept[few], slope[few] = np.average(y, axis=1, weights=weight)[few], 0.0
    return CurveParams.from_terms(intercept, slope, *cycles)


def _line_error(y: FloatArray, weight: FloatArray) -> FloatArray:
    """The weighted root mean square of what each row's best line leaves."""
    intercept, slope = weighted_line(y, weight)
    residual = y - intercept[:, None] - np.outer(slope, np.arange(y.shape[1]))
    return np.sqrt(np.average(residual**2, axis=1, weights=weight))
