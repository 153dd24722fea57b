"""Medians of series with missing weeks."""

import numpy as np

from geostyle.core.arrays import FloatArray

_MEDIAN_WEEKS = 9


def running_median(y: FloatArray) -> FloatArray:
    """The median of the observed weeks around each week. Up to four odd weeks do not move it."""
    half = _MEDIAN_WEEKS // 2
    padded = np.pad(y, ((0, 0), (half, half)), constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, _MEDIAN_WEEKS, axis=1)
    return nan_median(windows)


def nan_median(x: FloatArray) -> FloatArray:
    """Along the last axis; NaN, with no warning, where all are NaN."""
    ordered, count = np.sort(x, axis=-1), (~np.isnan(x)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)
