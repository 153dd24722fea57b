"""A city's styles, as a Gaussian mixture over what its people wear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.matching import matched_ids
from geostyle.vision.heads.calibration import softmax
from geostyle.vision.heads.prompts import Linear

PEOPLE_A_STYLE = 25
SAMPLE = 5000

EMPHASIS = {
    "clothing_category": 1.0,
    "clothing_pattern": 1.0,
    "major_color": 0.6,
    "sleeve_length": 0.5,
    "wearing_jacket": 0.4,
    "wearing_scarf": 0.4,
    "wearing_necktie": 0.4,
}
"""The attributes that make a style. They are read by prompts, so that labels move no style."""

_LEAST_VARIANCE = 0.02  # without it, styles form around values that are nearly always 0
_SAME_STYLE = 0.6  # the distance between two fits' means within which a style keeps its id


def style_features(embeddings: FloatArray, prompts: Mapping[str, Linear]) -> FloatArray:
    """Roots of attribute probabilities: they follow the clothes, and not the scene or the face."""
    return np.hstack(
        [w * np.sqrt(softmax(prompts[name](embeddings))) for name, w in EMPHASIS.items()]
    )


@dataclass(frozen=True)
class Mixture:
    """`means` and `variances` have shape (styles, features)."""

    ids: IntArray
    weights: FloatArray
    means: FloatArray
    variances: FloatArray

    def log_densities(self, features: FloatArray) -> FloatArray:
        precision, x = 1 / self.variances.astype(float), features.astype(float)
        constant = (self.means**2 * precision - np.log(precision)).sum(axis=1)
        squares = x**2 @ precision.T - 2 * x @ (self.means * precision).T + constant
        return np.log(self.weights) - squares / 2

    def probabilities(self, features: FloatArray) -> FloatArray:
        return softmax(self.log_densities(features))


def style_count(people: int, most: int) -> int:
    """0 where there are too few people for two styles."""
    count = min(people // PEOPLE_A_STYLE, most)
    return count if count >= 2 else 0


def fit_mixture(
    features: FloatArray, count: int, earlier: Mixture | None = None, issued: int = 0
) -> Mixture:
    """A style that matches one of `earlier` takes its id; the others are numbered after `issued`."""
    from sklearn.mixture import GaussianMixture

    count = min(count, len(np.unique(features.round(3), axis=0)))
    model = GaussianMixture(
        count, covariance_type="diag", reg_covar=_LEAST_VARIANCE, n_init=4, random_state=0
    )
    model.fit(features.astype(float))
    order = np.argsort(-model.weights_, kind="stable")
    means = model.means_[order].astype(np.float32)
    old_ids: Sequence[int] = earlier.ids.tolist() if earlier else []
    old_means = earlier.means if earlier else means[:0]
    distance = np.linalg.norm(means[:, None] - old_means, axis=2)
    ids = matched_ids(distance, _SAME_STYLE, old_ids, issued + 1)
    by_id = order[np.argsort(ids)]
    parts = (model.means_[by_id].astype(np.float32), model.covariances_[by_id].astype(np.float32))
    return Mixture(np.sort(ids), model.weights_[by_id], *parts)
