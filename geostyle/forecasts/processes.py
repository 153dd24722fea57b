"""Forecasts from a bank of Gaussian processes, averaged by how well each explains the series.

Every kernel is a sum of noise, passing swings, a slow trend, a smooth season and a sharp one, in
its own proportions. The kernels are stationary, so one Cholesky factor serves series of any
length, and scoring the whole bank on many series is one matrix product.
"""

from functools import cache

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import YEAR
from geostyle.forecasts.history import HORIZON

CONTEXT = 160

_KERNELS = 256
_SERIES_AT_A_TIME = 128
_CLIP = 2.0  # weeks further than this many deviations from what the others imply are pulled in
_RANGES = {  # as multiples of the noise's variance, or in weeks; each is spread evenly in its log
    "swing": (0.03, 10),
    "swing_weeks": (1.5, 15),
    "trend": (0.2, 60),
    "season": (0.2, 200),
    "season_width": (0.4, 2),
    "season_weeks": (600, 10_000),
    "sharp": (0.01, 30),
    "sharp_width": (0.03, 0.3),
    "wander": (0.1, 10),
}


def process_forecast(z: FloatArray, weeks: IntArray) -> tuple[FloatArray, FloatArray]:
    """The mean and deviation of the next weeks, from each row's last `weeks` columns."""
    mean, deviation = np.zeros((2, len(z), HORIZON))
    weeks = np.minimum(weeks, CONTEXT)
    for length in np.unique(weeks):
        same = np.flatnonzero(weeks == length)
        factor, inverse = _bank()
        whiten = np.ascontiguousarray(inverse[:, :length, :length])
        future = factor[:, length : length + HORIZON]
        predict, unsure = future[:, :, :length], np.square(future[:, :, length:]).sum(axis=2)
        for rows in np.array_split(same, -(-len(same) // _SERIES_AT_A_TIME)):
            level = z[rows, -length:].mean(axis=1, keepdims=True)
            y: FloatArray = (z[rows, -length:] - level).astype(np.float32)
            y = _pulled_in(y, whiten[_scored(y, whiten)[1].argmax(axis=0)])
            shocks, weight, noise = _scored(y, whiten)
            mean[rows] = level + np.einsum("ks,khs->sh", weight, predict @ shocks)
            deviation[rows] = np.sqrt((weight * noise).T @ unsure)
    return mean, deviation


def _scored(y: FloatArray, whiten: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each kernel's innovations (kernels, weeks, series), posterior weight and noise variance."""
    kernels, length, _ = whiten.shape
    shocks = (whiten.reshape(-1, length) @ y.T).reshape(kernels, length, -1)
    noise = np.einsum("kts,kts->ks", shocks, shocks) / max(length - 1, 1) + 1e-12
    evidence = np.log(np.einsum("ktt->kt", whiten)).sum(axis=1)[:, None] - (
        length - 1
    ) / 2 * np.log(noise)
    weight = np.exp(evidence - evidence.max(axis=0))
    return shocks, weight / weight.sum(axis=0), noise


def _pulled_in(y: FloatArray, whiten: FloatArray) -> FloatArray:
    """`whiten` is each series' own, (series, weeks, weeks)."""
    left_out = (whiten.mT @ (whiten @ y[..., None]))[..., 0] / np.einsum(
        "sij,sij->sj", whiten, whiten
    )
    limit = _CLIP * 1.48 * np.median(abs(left_out), axis=1, keepdims=True)
    return y - (left_out - np.clip(left_out, -limit, limit))


@cache
def _bank() -> tuple[FloatArray, FloatArray]:
    """Each kernel's Cholesky factor over the context and horizon, and its inverse over the context."""
    from scipy.linalg import cholesky, lapack, toeplitz
    from scipy.stats import qmc
    from threadpoolctl import threadpool_limits

    low, high = np.array(list(_RANGES.values())).T
    gap = np.arange(CONTEXT + HORIZON)
    turn = -2 * np.sin(np.pi * gap / YEAR) ** 2
    factors, inverses = [], []
    with threadpool_limits(1):
        for draw in low * (high / low) ** qmc.Sobol(len(_RANGES), seed=0).random(_KERNELS):
            p = dict(zip(_RANGES, draw, strict=True))
            kernel = (
                (gap == 0)
                + 300  # the level is free
                + p["swing"] * np.exp(-gap / p["swing_weeks"])
                + p["wander"] * np.exp(-gap / 100)
                + p["trend"] * (1 + gap / 80) * np.exp(-gap / 80)
                + p["season"] * np.exp(turn / p["season_width"] ** 2 - gap / p["season_weeks"])
                + p["sharp"] * np.exp(turn / p["sharp_width"] ** 2 - gap / 600)
            )
            factors.append(cholesky(toeplitz(kernel), lower=True))
            inverses.append(lapack.dtrtri(factors[-1][:CONTEXT, :CONTEXT], lower=1)[0])
    return np.array(factors, np.float32), np.array(inverses, np.float32)
