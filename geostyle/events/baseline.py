"""What each week would have been without a spike, from the weeks around it or from its season."""

from functools import lru_cache

import numpy as np

from geostyle.core.arrays import FloatArray
from geostyle.core.series import YEAR

_SMOOTHERS = ((0, 40.0), (1, 16.0), (1, 8.0), (2, 9.0), (2, 6.0), (2, 4.0), (2, 2.8), (1, 1.5))
"""The degree of the local polynomial and the width of its Gaussian kernel in weeks."""

_HARMONICS = (1, 2, 4)
_CLEARLY_BETTER = 2.0  # by this many weeks' error, or the smoother baseline stays


def local_baseline(y: FloatArray, weight: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each week's value as the other weeks predict it, and that prediction's variance.

    All shapes are (series, weeks). `weight` is the reciprocal variance, and 0 for weeks to pass
    over. Each series takes the smoother that predicts it best.
    """
    best = np.full(len(y), np.inf)
    level, variance = np.zeros(y.shape), np.zeros(y.shape)
    points = np.maximum((weight > 0).sum(axis=1), 1)
    seasons = [_seasonal(y, weight, harmonics) for harmonics in _HARMONICS if y.shape[1] > 2 * YEAR]
    for fit, spread in (*seasons, *(_local(y, weight, *smoother) for smoother in _SMOOTHERS)):
        error = (weight * (y - fit) ** 2).sum(axis=1)
        better = error * (1 + _CLEARLY_BETTER / points) < best
        best[better], level[better], variance[better] = error[better], fit[better], spread[better]
    return level, variance


def _seasonal(y: FloatArray, weight: FloatArray, harmonics: int) -> tuple[FloatArray, FloatArray]:
    """A line plus an annual Fourier series, with each week left out by its leverage."""
    t = np.arange(y.shape[1])
    angles = np.outer(2 * np.pi * t / YEAR, np.arange(1, harmonics + 1))
    basis = np.column_stack([np.ones(len(t)), t / len(t) - 0.5, np.sin(angles), np.cos(angles)])
    size = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None]).reshape(len(t), -1)
    ridge = (1e-6 * weight.mean(axis=1) + 1e-12)[:, None, None] * np.eye(size)
    inverse = np.linalg.inv((weight @ products).reshape(-1, size, size) + ridge)
    fit = np.einsum("sij,sj->si", inverse, (weight * y) @ basis) @ basis.T
    spread = inverse.reshape(len(y), -1) @ products.T
    rest = np.maximum(1 - spread * weight, 1e-6)
    return y - (y - fit) / rest, spread / rest


def _local(
    y: FloatArray, weight: FloatArray, degree: int, width: float
) -> tuple[FloatArray, FloatArray]:
    kernels, squares = _kernels(y.shape[1], width)
    m = [weight @ kernel for kernel in kernels[: 2 * degree + 1]]
    m[0] += 1e-30
    # The first row of the inverse moment matrix, by cofactors. A slight ridge on the slope and
    # the curvature lets a lone neighbour predict its own level.
    if degree == 0:
        row = [np.ones(y.shape)]
    elif degree == 1:
        row = [m[2] + 0.01 * m[0], -m[1]]
    else:
        slope, bend = m[2] + 0.01 * m[0], m[4] + 0.1 * m[0]
        row = [slope * bend - m[3] ** 2, m[2] * m[3] - m[1] * bend, m[1] * m[3] - slope * m[2]]
    determinant = sum(cofactor * moment for cofactor, moment in zip(row, m, strict=False))
    row = [cofactor / determinant for cofactor in row]
    fit = sum(part * ((weight * y) @ kernel) for part, kernel in zip(row, kernels, strict=False))
    q = [weight @ square for square in squares[: 2 * degree + 1]]
    spread = sum(a * b * q[i + j] for i, a in enumerate(row) for j, b in enumerate(row))
    return np.asarray(fit), np.abs(np.asarray(spread))


@lru_cache(maxsize=len(_SMOOTHERS))
def _kernels(weeks: int, width: float) -> tuple[FloatArray, FloatArray]:
    """Kernel × offset⁰⁻⁴, and the same with the kernel squared; each is (5, weeks, weeks)."""
    offset = np.subtract.outer(np.arange(weeks), np.arange(weeks)) / width
    # A faint tail lets a week that stands alone in a long gap lean on far ones.
    kernel = (np.exp(-np.minimum(offset**2 / 2, 60)) + 1e-6 / (1 + offset**8)) * (offset != 0)
    powers = np.cumprod([np.ones_like(offset), *[offset] * 4], axis=0)
    return kernel * powers, kernel**2 * powers
