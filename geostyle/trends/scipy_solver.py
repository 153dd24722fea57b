"""Eq. 4 as the paper solves it: SciPy's trust-region-reflective method, a series at a time."""

import numpy as np

from geostyle.core.arrays import FloatArray
from geostyle.trends.curve import K_MAX, OMEGA_MAX, OMEGA_MIN, equation_1

_LOWER = [0, -1, 0, OMEGA_MIN, -np.inf, -np.inf, -np.inf]
_UPPER = [1, 1, K_MAX, OMEGA_MAX, np.inf, np.inf, np.inf]


def scipy_cycles(y: FloatArray, weight: FloatArray) -> FloatArray:
    """Amplitude, k, ω and φ of each row's best curve, shape (4, series); t is the column."""
    return np.array([_best_of_four(*row) for row in zip(y, weight, strict=True)]).T


def _best_of_four(y: FloatArray, weight: FloatArray) -> FloatArray:
    """Starts from an upward and a downward annual surge, each soft and sharp."""
    from scipy.optimize import least_squares

    t = np.flatnonzero(weight).astype(float)
    y, root = y[weight > 0], np.sqrt(weight[weight > 0])
    annual = 2 * np.pi / 52
    height = min(2 * float(np.ptp(y)), 1.0)
    surges = [(height, t[y.argmax()], y.min()), (-height, t[y.argmin()], y.max())]

    def residuals(theta: FloatArray) -> FloatArray:
        return (equation_1(t, *theta) - y) * root

    fits = [
        least_squares(
            residuals,
            [0.5, m_cyc, k, annual, np.pi / 2 - annual * peak, 0.0, 2 * base],
            bounds=(_LOWER, _UPPER),
            method="trf",
        )
        for m_cyc, peak, base in surges
        for k in (1.0, 4.0)
    ]
    r, m_cyc, k, omega, phi, _, _ = min(fits, key=lambda fit: fit.cost).x
    return np.array([r * m_cyc, k, omega, phi])
