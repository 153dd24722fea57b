"""A series as a season, a recent level and a drift: a forecast, and features to correct it by."""

from dataclasses import dataclass

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import YEAR
from geostyle.core.statistics import nan_median
from geostyle.forecasts.history import HORIZON

SEASONAL_WEEKS = 56
"""A series needs this many weeks to show its own season."""

_MEMORY = 0.6  # the weight of a year against the next
_BAND = np.searchsorted([1, 2, 3, 5, 9, 15], np.arange(27), side="right")  # of each harmonic
_BAND_MEANS = (_BAND[:, None] == _BAND) / np.bincount(_BAND)[_BAND]
_ONE_YEAR_GAIN = np.array([1, 0.8, 0.7, 0.6, 0.45, 0.3, 0.2])[_BAND]
_AHEAD = np.arange(1, HORIZON + 1)


@dataclass(frozen=True)
class Decomposition:
    """`season` is (series, 52), from the next week on. `features` is (series, weeks, features),
    in units of each series' `scale`."""

    forecast: FloatArray
    season: FloatArray
    scale: FloatArray
    features: FloatArray


def decomposed(z: FloatArray, weeks: IntArray) -> Decomposition:
    """Of rows with no gaps, whose last `weeks` columns, at least `SEASONAL_WEEKS`, are real."""
    count, width = z.shape
    totals = np.cumsum(np.pad(z, ((0, 0), (1, 0))), axis=1)
    annual = (totals[:, 52:] - totals[:, :-52]) / 52  # centred on column 26 onwards
    first, end = (width - weeks)[:, None], annual.shape[1] - 1

    def mean_at(column: IntArray) -> FloatArray:
        return np.take_along_axis(annual, np.clip(column, first, end), axis=1)

    early = (mean_at(first + 26) - mean_at(first)) / 26
    recent, yearly = (
        (annual[:, -1:] - mean_at(0 * first + end - span)) / span for span in (26, 52)
    )
    column = np.arange(width)[None] - 26
    ends = early * np.minimum(column - first, 0) + recent * np.maximum(column - end, 0)
    season, profile, last_year, gain = _season(z - mean_at(column) - 0.7 * ends, weeks)

    level = z[:, -52:] - season
    step = abs(np.diff(level, axis=1)).mean(axis=1, keepdims=True) + 1e-3
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(level, ((0, 0), (2, 2)), "reflect"), 5, 1
    )
    middle = np.sort(windows, axis=2)[:, :, 2]
    calm = np.clip(level, middle - 2.5 * step, middle + 2.5 * step)
    fading = 0.5 ** (np.arange(52)[::-1, None] / np.array([1.5, 6, 20]))
    fast, medium, slow = (calm @ (fading / fading.sum(axis=0))).T[:, :, None]
    hold = 0.55 * np.exp(-_AHEAD / 10)
    base = hold * fast + (1 - hold) * (medium + slow) / 2
    drifts = [yearly * (_AHEAD + 8), recent * (_AHEAD + 8)]

    scale = np.sqrt(step**2 + level.var(axis=1, keepdims=True))
    surplus = last_year - season
    swing = season[:, -26:] - season[:, -26:].mean(axis=1, keepdims=True)
    stretch = np.vecdot(level[:, -26:], swing)[:, None] / (
        26 * (swing.var(axis=1, keepdims=True) + step**2)
    )
    sized = [
        *(
            each - base
            for each in (level[:, -1:], fast, medium, slow, level.mean(axis=1, keepdims=True))
        ),
        season[:, :HORIZON],
        season[:, -4:].mean(axis=1, keepdims=True),
        surplus[:, :HORIZON],
        np.mean([np.roll(surplus, shift, axis=1)[:, :HORIZON] for shift in range(-2, 3)], axis=0),
        (profile - season)[:, :HORIZON],
        stretch.clip(-1, 1) * (season[:, :HORIZON] - season[:, -6:].mean(axis=1, keepdims=True)),
        *drifts,
        step,
        season.std(axis=1, keepdims=True),
    ]
    features = [
        *(each / scale for each in sized),
        _AHEAD,
        scale,
        gain[:, 1:4].mean(axis=1, keepdims=True),
    ]
    stacked = np.stack(
        [np.broadcast_to(f, (count, HORIZON)) for f in features], axis=-1, dtype=np.float32
    )
    return Decomposition(base + season[:, :HORIZON] + 0.15 * sum(drifts), season, scale, stacked)


def _season(residual: FloatArray, weeks: IntArray) -> tuple[FloatArray, ...]:
    """The season, the raw mean of the years, the last year, and the filter's gain.

    Each band of harmonics is kept as far as the years agree on it (a Wiener filter), so one series
    keeps a sharp holiday and another only a smooth wave.
    """
    width = residual.shape[1]
    back = np.arange(1, min(-(-width // 52), 6) + 1)[:, None]
    column = width + np.arange(52) - np.round(YEAR * back - 0.2).astype(int)
    real = column >= (width - weeks)[:, None, None]
    years = residual[:, column.clip(0)]  # (series, years, 52)
    weight = real * _MEMORY**back
    weight /= weight.sum(axis=1, keepdims=True)
    profile = ((years * weight).sum(axis=1) + nan_median(np.where(real, years, np.nan).mT)) / 2
    profile -= profile.mean(axis=1, keepdims=True)
    spectrum = np.fft.rfft(profile)
    scatter = np.square(abs(np.fft.rfft((years - profile[:, None]) * np.sqrt(weight)))).sum(axis=1)
    lone = np.square(weight).sum(axis=1).mean(axis=1, keepdims=True)
    noise = scatter @ _BAND_MEANS * lone / np.maximum(1 - lone, 0.05)
    gain = np.clip(1 - noise / (np.square(abs(spectrum)) @ _BAND_MEANS + 1e-9), 0, 1)
    gain = np.where(weeks[:, None] < 78, _ONE_YEAR_GAIN, 0.9 * gain + 0.1 * _ONE_YEAR_GAIN)
    return np.fft.irfft(spectrum * gain), profile, years[:, 0], gain
