"""The rows of GeoStyle's Table 2, and seasonal naive."""

import warnings
from collections.abc import Callable, Iterator
from functools import wraps

import numpy as np

from geostyle.core.arrays import FloatArray
from geostyle.forecasts.history import HORIZON, Forecast, Forecaster, History, filled
from geostyle.trends.curve import (
    K_MAX,
    OMEGA_MAX,
    OMEGA_MIN,
    fit_weights,
    seasonal_curve,
    weighted_line,
)
from geostyle.trends.fitting import fit_params

_LAGS = (1, 2, 4, 8, 13, 26, 52)
_FEWEST_WEEKS = 8  # with fewer, a fitted model gives way to the last value


def _baseline(function: Callable[[History], FloatArray]) -> Forecaster:
    @wraps(function)
    def forecaster(history: History) -> Forecast:
        with warnings.catch_warnings(action="ignore"):  # of statsmodels, on degenerate series
            share = np.broadcast_to(function(history), (len(history.last), HORIZON))
        return Forecast(
            np.where(np.isfinite(share), share, filled(history.share)[:, -1:]).clip(0, 1)
        )

    return forecaster


def _future(history: History) -> FloatArray:
    return history.share.shape[1] + np.arange(HORIZON, dtype=float)


def _each(history: History, forecast: Callable[[FloatArray], FloatArray]) -> FloatArray:
    series = (row[-weeks:] for row, weeks in zip(filled(history.share), history.weeks, strict=True))
    unfit = np.full(HORIZON, np.nan)
    return np.array(
        [forecast(y) if len(y) >= _FEWEST_WEEKS and np.ptp(y) else unfit for y in series]
    )


@_baseline
def mean(history: History) -> FloatArray:
    return np.nanmean(history.share, axis=1, keepdims=True)


@_baseline
def last(history: History) -> FloatArray:
    return filled(history.share)[:, -1:]


@_baseline
def seasonal_naive(history: History) -> FloatArray:
    """The same week of last year, or the last value where the series is younger."""
    share = np.pad(filled(history.share), ((0, 0), (52, 0)))[:, -52 : HORIZON - 52]
    return np.where(np.arange(HORIZON) >= 52 - history.weeks[:, None], share, np.nan)


@_baseline
def autoregression(history: History) -> FloatArray:
    """The order is the one that best forecasts the series' own last weeks."""
    from statsmodels.tsa.ar_model import AutoReg

    def forecast(y: FloatArray) -> FloatArray:
        held = min(HORIZON, len(y) // 4)
        errors = {
            lags: abs(AutoReg(y[:-held], lags).fit().forecast(held) - y[-held:]).mean()
            for lags in _LAGS
            if 2 * lags + 3 <= len(y) - held
        }
        return AutoReg(y, min(errors, key=errors.__getitem__)).fit().forecast(HORIZON)

    return _each(history, forecast)


@_baseline
def vector_autoregression(history: History) -> FloatArray:
    """Of order 1, over the series of one city and attribute, at most a fifth as many as weeks."""
    from statsmodels.tsa.api import VAR

    result, share = np.full((len(history.last), HORIZON), np.nan), filled(history.share)
    groups = history.series.with_row_index().with_columns(last=history.last)
    for rows in groups.group_by("city", "attribute", "last").agg("index")["index"].to_list():
        weeks = history.weeks[rows].min()
        moving = [row for row in rows if np.ptp(share[row, -weeks:-1] if weeks > 1 else 0)]
        for part in np.array_split(moving, -(-5 * len(moving) // weeks) or 1):
            if len(part) > 1 and weeks >= _FEWEST_WEEKS:
                y = share[part, -weeks:].T
                result[part] = VAR(y).fit(1).forecast(y[-1:], HORIZON).T
    if len(alone := np.flatnonzero(np.isnan(result[:, 0]))):
        result[alone] = autoregression(history[alone]).share
    return result


@_baseline
def exponential_smoothing(history: History) -> FloatArray:
    from statsmodels.tsa.holtwinters import SimpleExpSmoothing

    return _each(history, lambda y: SimpleExpSmoothing(y, "estimated").fit().forecast(HORIZON))


@_baseline
def linear(history: History) -> FloatArray:
    weight = fit_weights(history.share, history.n)
    intercept, slope = weighted_line(np.nan_to_num(history.share), weight)
    return intercept[:, None] + np.outer(slope, _future(history))


@_baseline
def sinusoid(history: History) -> FloatArray:
    return _best_basis(
        history, lambda t: ([t**0, np.sin(w * t), np.cos(w * t)] for w in _omegas(200))
    )


@_baseline
def sinusoid_plus_linear(history: History) -> FloatArray:
    def bases(t: FloatArray) -> Iterator[list[FloatArray]]:
        return ([t**0, t / 52, np.sin(w * t), np.cos(w * t)] for w in _omegas(200))

    return _best_basis(history, bases)


@_baseline
def cyclic(history: History) -> FloatArray:
    """Eq. 3 alone, by a search over a grid of k, ω and φ."""
    y, weight = np.nan_to_num(history.share), fit_weights(history.share, history.n)
    t, rows = np.arange(-y.shape[1], HORIZON), np.arange(len(y))
    ks, phis = (
        x.ravel() for x in np.meshgrid(np.geomspace(0.02, K_MAX, 24), np.arange(48) * np.pi / 24)
    )
    best, result = np.full(len(y), -1.0), np.zeros((len(y), HORIZON))
    for omega in _omegas(100):
        shapes = np.exp(ks * (np.sin(omega * t[:, None] + phis) - 1))
        overlap, norm = (weight * y) @ shapes[:-HORIZON], weight @ shapes[:-HORIZON] ** 2
        height = np.minimum(overlap / (norm + 1e-300), 1)
        gain = height * (2 * overlap - height * norm)
        top = gain.argmax(axis=1)
        better = gain[rows, top] > best
        best[better] = gain[rows, top][better]
        result[better] = (height[rows, top] * shapes[-HORIZON:, top]).T[better]
    return result


@_baseline
def curve(history: History) -> FloatArray:
    """Eq. 1: the paper's own model."""
    return seasonal_curve(fit_params(history.share, history.n), _future(history))


def _omegas(count: int) -> FloatArray:
    return np.linspace(OMEGA_MIN, OMEGA_MAX, count)


def _best_basis(
    history: History, bases: Callable[[FloatArray], Iterator[list[FloatArray]]]
) -> FloatArray:
    """Weighted least squares on each basis in turn; every series keeps the one that fits it best."""
    y, weight = np.nan_to_num(history.share), fit_weights(history.share, history.n)
    weight = weight / weight.sum(axis=1, keepdims=True)
    best, result = np.full(len(y), -np.inf), np.full((len(y), HORIZON), np.nan)
    for columns in bases(np.arange(-y.shape[1], HORIZON, dtype=float)):
        past, future = np.split(np.column_stack(columns), [-HORIZON])
        gram = np.tensordot(weight, past[:, :, None] * past[:, None], 1) + 1e-6 * np.eye(
            len(columns)
        )
        overlap = (weight * y) @ past
        terms = np.linalg.solve(gram, overlap[..., None])[..., 0]
        better = ((gain := np.vecdot(terms, overlap)) > best) & (history.weeks >= _FEWEST_WEEKS)
        best[better], result[better] = gain[better], terms[better] @ future.T
    return result
