"""The linear plus cyclical curve of GeoStyle §3.2, and the weights that it is fitted with."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray

OMEGA_MAX = 4 * np.pi / 52
"""The paper's bound: at most two cycles a year."""

OMEGA_MIN = 2 * np.pi / 520
"""A cycle of over ten years cannot be told from a bend in the line."""

K_MAX = 20.0
"""At this spikiness an annual peak is four weeks wide; anything sharper is an event."""

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class CurveParams:
    """The seven parameters of Table 1, each of shape (series,)."""

    r: FloatArray
    m_cyc: FloatArray
    k: FloatArray
    omega: FloatArray
    phi: FloatArray
    m_lin: FloatArray
    c_lin: FloatArray

    @classmethod
    def of(cls, fits: pl.DataFrame) -> CurveParams:
        """From rows of the `fits` table."""
        return cls(*(fits[field.name].to_numpy() for field in fields(cls)))

    @classmethod
    def from_terms(
        cls,
        intercept: FloatArray,
        slope: FloatArray,
        amplitude: FloatArray,
        k: FloatArray,
        omega: FloatArray,
        phi: FloatArray,
    ) -> CurveParams:
        """The parameters of `intercept + slope·t + amplitude·exp(k·sin(ωt + φ) − k)`, k ≥ 0.

        Eq. 1 has one parameter too many, so a convention settles `r`: it is ½ for a curve with a
        cycle, which keeps amplitudes and slopes comparable between series, and 0 for a straight
        line, whose cycle parameters are all 0. φ lies in [0, 2π).
        """
        cyclic = amplitude != 0
        r = np.where(cyclic, 0.5, 0.0)
        return cls(
            r=r,
            m_cyc=2 * amplitude,
            k=np.where(cyclic, k, 0.0),
            omega=np.where(cyclic, omega, 0.0),
            phi=np.where(cyclic, phi % (2 * np.pi), 0.0),
            m_lin=slope / (1 - r),
            c_lin=intercept / (1 - r),
        )


def seasonal_curve(params: CurveParams, weeks: FloatArray) -> FloatArray:
    """Eqs. 1–3 for every series, shape (series, weeks). `weeks` count from the origin."""
    r, m_cyc, k, omega, phi, m_lin, c_lin = (p[:, None] for p in vars(params).values())
    return equation_1(weeks, r, m_cyc, k, omega, phi, m_lin, c_lin)


def equation_1(t: FloatArray, *theta: FloatArray) -> FloatArray:
    """The curve at `t`, for θ in the order of `CurveParams`, broadcast against `t`."""
    r, m_cyc, k, omega, phi, m_lin, c_lin = theta
    linear = m_lin * t + c_lin
    cyclic = m_cyc * np.exp(k * np.sin(omega * t + phi) - k)
    return (1 - r) * linear + r * cyclic


def fit_weights(share: FloatArray, n: FloatArray) -> FloatArray:
    """1/σ(t)² of Eq. 4, and 0 for unobserved weeks; shape (series, weeks).

    σ is the binomial 95% half-width, floored by taking k = 0 as 1 and k = n as n − 1. Weeks with
    no known n get the mean weight of the series' other weeks, or 1 if none has an n.
    """
    floor = np.minimum(1 / n, 0.5)
    p = np.clip(share, floor, 1 - floor)
    weight = n / (Z_95**2 * p * (1 - p))
    known = ~np.isnan(weight)
    count = known.sum(axis=1, keepdims=True)
    usual = np.where(count, np.nansum(weight, axis=1, keepdims=True) / np.maximum(count, 1), 1.0)
    return np.where(np.isnan(share), 0.0, np.where(known, weight, usual))


def weighted_line(y: FloatArray, weight: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Intercept (at column 0) and slope of each row's weighted least-squares line."""
    t = np.arange(y.shape[1], dtype=float)
    weight = weight / weight.sum(axis=1, keepdims=True)
    centre, mean = weight @ t, (weight * y).sum(axis=1)
    offset = t - centre[:, None]
    spread = (weight * offset**2).sum(axis=1)
    slope = (weight * offset * (y - mean[:, None])).sum(axis=1) / np.maximum(spread, 1e-12)
    return mean - slope * centre, slope
