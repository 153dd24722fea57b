"""Making probabilities mean what they say: on held-out labels, and for a city's own mix."""

from collections.abc import Sequence

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray

Curve = FloatArray
"""The knots of a rising function from raw to calibrated probability, (2, knots)."""

UNLABELLED = -1

ISOTONIC_EXAMPLES = 200
"""Held-out labels with a value, and without it, that isotonic regression needs not to be noise."""

_RAW_PART = 0.02  # keeps people in order where the isotonic curve is flat


def softmax(logits: FloatArray) -> FloatArray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def reweighted(probabilities: FloatArray, weights: FloatArray) -> FloatArray:
    odds = probabilities * weights.astype(probabilities.dtype)
    return odds / odds.sum(axis=1, keepdims=True)


def estimated_mix(probabilities: FloatArray, assumed: FloatArray, trust: float) -> FloatArray:
    """How common each value is, by EM, from probabilities that assume another mix.

    The method is that of Saerens, Latinne and Decaestecker (2002). The assumed mix counts as
    `trust` further people.
    """
    likelihood, mix = probabilities.astype(float) / assumed, assumed
    for _ in range(200):
        counts = mix * (likelihood.T @ (1 / (likelihood @ mix)))
        mix, before = (counts + trust * assumed) / (len(likelihood) + trust), mix
        if abs(mix - before).max() < 1e-5:
            break
    return mix


def fitted_temperature(logits: FloatArray, labels: IntArray) -> float:
    """The factor on held-out logits that makes the labels likeliest; near 1 where they are few."""
    from scipy.optimize import minimize_scalar

    def loss(log_factor: float) -> float:
        own = softmax(logits * np.exp(log_factor))[np.arange(len(labels)), labels]
        return float(2 * log_factor**2 - np.log(own + 1e-9).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))


def fitted_curves(probabilities: FloatArray, labels: IntArray) -> list[Curve | None]:
    """Isotonic regression of each value on held-out labels, or None where they are too few."""
    from sklearn.isotonic import IsotonicRegression

    curves: list[Curve | None] = []
    for index, raw in enumerate(probabilities.T):
        has = labels == index
        if min(has.sum(), (~has).sum()) < ISOTONIC_EXAMPLES:
            curves.append(None)
            continue
        fit = IsotonicRegression().fit(raw.astype(float), has)
        curves.append(np.array([fit.X_thresholds_, fit.y_thresholds_]))
    return curves


def calibrated(probabilities: FloatArray, curves: Sequence[Curve | None]) -> FloatArray:
    result = probabilities.copy()
    for index, curve in enumerate(curves):
        if curve is not None:
            raw = probabilities[:, index]
            result[:, index] = (1 - _RAW_PART) * np.interp(raw, *curve) + _RAW_PART * raw
    return result / result.sum(axis=1, keepdims=True)
