"""The default test for outlier weeks: a local baseline, and more than binomial variance."""

from dataclasses import dataclass

import numpy as np

from geostyle.core.arrays import BoolArray, FloatArray
from geostyle.core.series import YEAR, Panel
from geostyle.core.statistics import nan_median, running_median
from geostyle.events.baseline import local_baseline

MIN_WEEKS = 6
"""A series needs this many observed weeks before any of them can be odd."""

_MASK_Z = 3.5  # weeks beyond this, up or down, do not shape the baseline or the variance
_COMMON_Z = 2.5  # the most that a rise counts for if its series has many as large
_ROUNDS = 3
_LEAST_DISPERSION = 0.25
_OPTIMISM = (
    1.04  # masking the tails, and choosing the baseline that fits best, hide this much variance
)
_LEAST_SPREAD = 0.1  # the variance of log dispersion between series, which limits the borrowing
_ASSUMED_PEAK_K = 2500  # with no n, a series is taken to be no surer than 2% of its peak
_RECURRENCE_WEEKS = 4


@dataclass(frozen=True)
class Evidence:
    """How odd each week is. All shapes are (series, weeks); unobserved weeks have z = 0."""

    expected: FloatArray
    z: FloatArray
    surprise: FloatArray  # −log10 of the one-tailed p-value
    outlier: BoolArray


def robust_evidence(panel: Panel, false_discovery_rate: float) -> Evidence:
    """Tests every week of one city's series, at one false discovery rate for the city."""
    from scipy.special import log_ndtr

    observed = panel.observed & (panel.observed.sum(axis=1, keepdims=True) >= MIN_WEEKS)
    share = np.nan_to_num(panel.share)
    counted = (~np.isnan(panel.n)).sum(axis=1) > 0
    n = _denominators(panel)
    weight = np.where(observed, 4 * n, 0.0)
    y = np.arcsin(np.sqrt((share * n + 0.25) / (n + 0.5)))

    rough = np.where(observed, y - running_median(np.where(observed, y, np.nan)), np.nan)
    rough *= np.sqrt(weight)
    spread = np.fmax(1.6 * nan_median(abs(rough)), 1.0)[:, None]
    ordinary = abs(rough) < (_MASK_Z + 0.5) * spread
    for _ in range(_ROUNDS):
        level, variance = local_baseline(y, weight * ordinary)
        expected = np.sin(np.clip(level, 0, np.pi / 2)) ** 2
        # Means of arcsines fall short where counts are tiny, so the series' level is put right.
        people = n * ordinary
        expected += (people * (share - expected)).sum(1, keepdims=True) / (
            people.sum(1, keepdims=True) + 1e-9
        )
        expected = np.clip(expected, 0.25 / (n + 0.5), 1 - 0.25 / (n + 0.5))
        scale = observed * np.sqrt(2 * n / (1 + variance * weight))
        residual = np.sign(share - expected) * np.sqrt(_divergence(share, expected)) * scale
        dispersion, freedom = _dispersion(residual, ordinary, counted)
        dispersion = np.maximum(dispersion, (_common_rise(residual, observed) / _COMMON_Z) ** 2)
        z = residual / np.sqrt(np.maximum(dispersion, 1))
        # One event weighs more in a short series, so there the mask is tighter.
        ordinary = observed & (abs(z) < _MASK_Z - 2 / np.sqrt(freedom))
    # Variance beyond the binomial's comes from a share that itself varies. For a rare value that
    # has a longer upper tail, which the divergence taken the other way round describes.
    beyond = (1 - 1 / np.maximum(dispersion, 1)) * counted[:, None]
    reverse = np.sqrt(_divergence(expected, np.clip(share, 1e-9, 1 - 1e-9))) * scale
    residual -= beyond * np.maximum(residual - reverse, 0)
    # The variance is estimated, hence Student's t; but it is never taken as below the binomial's.
    log_p = np.maximum(_log_t_tail(residual / np.sqrt(dispersion), freedom), log_ndtr(-residual))
    surprise = -log_p / np.log(10) * observed
    found = _discoveries(surprise, observed, false_discovery_rate)
    return Evidence(expected, z, surprise, _followed_up(found, surprise, false_discovery_rate))


def _denominators(panel: Panel) -> FloatArray:
    peak = np.fmax(np.nanmax(panel.share, axis=1), 1e-9)
    # Where a series often steps up from 0, its least step is about one person.
    positive = panel.share > 0
    steps = (panel.share == 0).any(axis=1) & (positive.sum(axis=1) >= MIN_WEEKS)
    least = steps * panel.share.min(axis=1, where=positive, initial=1)
    usual = nan_median(panel.n)
    assumed = np.where(np.isnan(usual), 1 / np.maximum(peak / _ASSUMED_PEAK_K, least), usual)
    return np.where(np.isnan(panel.n), assumed[:, None], panel.n)


def _divergence(share: FloatArray, expected: FloatArray) -> FloatArray:
    """Times 2n it is the binomial deviance, whose signed root is near normal even for rare values."""
    from scipy.special import rel_entr

    return np.maximum(rel_entr(share, expected) + rel_entr(1 - share, 1 - expected), 0)


def _dispersion(
    residual: FloatArray, ordinary: BoolArray, counted: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """For each week, the other weeks' variance as a multiple of the binomial's, and its degrees
    of freedom.

    A short series borrows from the city's others, the more so the more alike they are (Smyth 2004).
    """
    squares = residual**2 * ordinary
    total, weeks = squares.sum(axis=1, keepdims=True), ordinary.sum(axis=1, keepdims=True)
    borrowed, usual = np.zeros(total.shape), np.ones(total.shape)
    for group in (counted, ~counted):
        group = group & (weeks[:, 0] > 2)
        if group.sum() >= 5:
            logs = np.log(np.maximum(total[group] / weeks[group], _LEAST_DISPERSION))
            between = max(float(logs.var() - np.mean(2 / weeks[group])), _LEAST_SPREAD)
            borrowed[group], usual[group] = 2 / between, np.exp(logs.mean())
    others = np.maximum(weeks - ordinary, 1)
    own = np.maximum(_OPTIMISM * (total - squares) / others, _LEAST_DISPERSION)
    freedom = np.maximum(others - 2, 1)
    return (freedom * own + borrowed * usual) / (freedom + borrowed), freedom + borrowed


def _common_rise(residual: FloatArray, observed: BoolArray) -> FloatArray:
    """What a tenth of each series' weeks reach, and at least `MIN_WEEKS`; shape (series, 1).

    A series that flickers on and off would else have all its rises masked, and no variance left.
    """
    rank = np.maximum(observed.sum(axis=1, keepdims=True) // 10, MIN_WEEKS)
    ordered = np.sort(residual.clip(0), axis=1)
    return np.take_along_axis(ordered, -rank.clip(max=ordered.shape[1]), axis=1)


def _log_t_tail(t: FloatArray, freedom: FloatArray) -> FloatArray:
    """log P(T > t). Where the probability underflows, its leading term serves."""
    from scipy.special import betaln, stdtr

    tail = stdtr(freedom, -t)
    leading = -freedom / 2 * np.log1p(t**2 / freedom) - np.log(freedom) - betaln(freedom / 2, 0.5)
    return np.where(tail > 1e-300, np.log(np.maximum(tail, 1e-300)), leading)


def _discoveries(surprise: FloatArray, tested: BoolArray, rate: float) -> BoolArray:
    """Benjamini and Hochberg's procedure over the tested cells, stricter by half a rank.

    That halves the chance that a city with no event is given one, and costs a busy city little.
    """
    ordered = -np.sort(-surprise[tested])
    passing = ordered[ordered >= -np.log10(rate * np.arange(0.5, len(ordered)) / len(ordered))]
    return tested & (surprise >= passing.min(initial=np.inf))


def _followed_up(found: BoolArray, surprise: FloatArray, rate: float) -> BoolArray:
    """Adds outliers in the few weeks where a discovery makes one likely.

    Those are the weeks beside it and the same season of other years, in the same series. Being
    few, they need less evidence than a search of the whole city does.
    """
    weeks = found.shape[1]
    gap = abs(np.subtract.outer(np.arange(weeks), np.arange(weeks)))
    off_year = abs(gap - YEAR * np.round(gap / YEAR))
    likely = (gap == 1) | ((gap > YEAR / 2) & (off_year <= _RECURRENCE_WEEKS + 0.5))
    candidates = (found.astype(np.float32) @ likely > 0) & ~found
    tests = np.maximum(candidates.sum(axis=1, keepdims=True), 1)
    return found | (candidates & (surprise >= -np.log10(rate / 3 / tests)))
