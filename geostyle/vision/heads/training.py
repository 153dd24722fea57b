"""Training a head for each attribute on stored embeddings, with missing labels masked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from geostyle.core.arrays import BoolArray, FloatArray, IntArray
from geostyle.vision.heads.attributes import Attribute, Features
from geostyle.vision.heads.calibration import (
    UNLABELLED,
    calibrated,
    fitted_curves,
    fitted_temperature,
    softmax,
)
from geostyle.vision.heads.labelled import FOLDS
from geostyle.vision.heads.prompts import Linear

MIN_LABELS = 20
"""An attribute with fewer labels, or with only one value among them, keeps its prompts."""


_PRIOR_VARIANCE = 15.0  # of a weight, on features whose rows have a mean square of 1
_TEXT_WEIGHT = 0.5
_FALSE_CLAIMS = 0.03


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]  # NumPy's and SciPy's pools of threads would spin against each other
def trained_attributes(
    model: Mapping[str, Attribute],
    people: Features,
    labels: Mapping[str, IntArray],
    folds: IntArray,
    text: FloatArray | None,
) -> tuple[dict[str, Attribute], dict[str, FloatArray]]:
    """The model with calibrated heads, and its probabilities for people that it had not seen.

    `labels` holds each person's value by index, or `UNLABELLED`. Each fold from 0 up is held out
    in turn; people of a negative fold only train, and get NaN. `text` has SigLIP embeddings of
    clothing phrases, if the heads stand on SigLIP: they learn fastest along those directions.
    """
    centre, basis = _basis(people.backbone, text)
    x = ((people.backbone - centre) @ basis).astype(np.float32)
    trained, unseen = dict(model), {}
    for name, given in labels.items():
        attribute, rows = model[name], np.flatnonzero(given != UNLABELLED)
        examples = np.bincount(given[rows], minlength=len(attribute.values))
        if len(rows) < MIN_LABELS or (examples > 0).sum() < 2 or np.ptp(folds[rows]) == 0:
            continue
        y, own = np.searchsorted(np.flatnonzero(examples), given[rows]), folds[rows]
        start = np.zeros((len(rows), y.max() + 1), np.float32)
        if text is not None:  # with few labels, the head stays near its prompts
            start = attribute.prompt(people.siglip[rows])[:, examples > 0].astype(np.float32)
        held_out = np.zeros(start.shape, np.float32)
        for fold in np.unique(own[own >= 0]):
            out = own == fold
            head, trust = _logistic(x[rows][~out], start[~out], y[~out])
            held_out[out] = head(x[rows][out]) + trust * start[out]
        final = own < 0 if (folds < 0).any() else np.full(len(rows), True)
        head, trust = _logistic(x[rows][final], start[final], y[final])
        weights, bias = head.weights @ basis.T, head.bias - head.weights @ (centre @ basis)
        if text is not None:
            weights += trust * attribute.prompt.weights[examples > 0]
            bias += trust * attribute.prompt.bias[examples > 0]

        tested = own >= 0
        factor = fitted_temperature(held_out[tested], y[tested])
        raw = softmax(factor * held_out)
        trained[name] = replace(
            attribute,
            prompt=_restrained(attribute.prompt, people.siglip[rows], examples == 0),
            examples=examples.astype(float),
            head=Linear(factor * weights, factor * bias),
            curves=fitted_curves(raw[tested], y[tested]),
        )
        unseen[name] = np.full((len(given), len(examples)), np.nan)
        unseen[name][rows[tested]] = _cross_calibrated(raw[tested], y[tested], examples > 0)
    return trained, unseen


def _restrained(prompt: Linear, labelled: FloatArray, unseen: BoolArray) -> Linear:
    """Lowers the bias of values with no example, if they claim people labelled as something else."""
    logits, shift = prompt(labelled), np.zeros(len(unseen), np.float32)
    for _ in range(20):
        claimed = softmax(logits + shift).mean(axis=0)
        shift -= unseen * np.log(np.maximum(claimed / _FALSE_CLAIMS, 1))
    return Linear(prompt.weights, prompt.bias + shift)


def _cross_calibrated(raw: FloatArray, y: IntArray, present: BoolArray) -> FloatArray:
    """Calibrated by curves that did not see the person, so that the reported errors are honest."""
    result, part = np.zeros((len(raw), len(present))), np.arange(len(raw)) % FOLDS
    for out in (part == each for each in range(FOLDS)):
        result[np.ix_(out, present)] = calibrated(raw[out], fitted_curves(raw[~out], y[~out]))
    return result


def _basis(features: FloatArray, text: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """The centre, and a linear map to the coordinates in which weights are penalized."""
    centre = features.mean(axis=0)
    width = features.shape[1] if text is None else text.shape[1]
    blocks = []
    for view in np.split(
        np.eye(features.shape[1], dtype=np.float32), features.shape[1] // width, 1
    ):
        blocks.append((view, 1.0))
        if text is not None:
            blocks.append((view @ (text - text.mean(axis=0)).T, _TEXT_WEIGHT))
    sample = features[:: len(features) // 2000 + 1] - centre
    sizes = [np.sqrt(np.square(sample @ block).sum(axis=1).mean()) + 1e-6 for block, _ in blocks]
    scaled = [block * weight / size for (block, weight), size in zip(blocks, sizes, strict=True)]
    return centre, np.hstack(scaled).astype(np.float32)


def _logistic(x: FloatArray, start: FloatArray, y: IntArray) -> tuple[Linear, float]:
    """Ridge multinomial regression, with a learnt weight on the logits `start`."""
    values, width = start.shape[1], x.shape[1]
    target, root = np.eye(values, dtype=np.float32)[y], np.float32(_PRIOR_VARIANCE**0.5)

    def unpack(theta: FloatArray) -> tuple[Linear, float]:
        scaled = root * theta[:-1].astype(np.float32).reshape(values, width + 1)
        return Linear(scaled[:, :-1], scaled[:, -1]), 0.7 + 0.2 * float(theta[-1])

    def loss(theta: FloatArray) -> tuple[float, FloatArray]:
        head, trust = unpack(theta)
        p = softmax(head(x) + trust * start)
        error = p - target
        slope = root * np.column_stack([error.T @ x, error.sum(axis=0)])
        misfit = -np.log(p[np.arange(len(y)), y] + 1e-30, dtype=float).sum()
        return misfit + theta @ theta / 2, np.append(slope, 0.2 * (error * start).sum()) + theta

    start_at = np.zeros(values * (width + 1) + 1)
    options = {"maxiter": 150, "ftol": 1e-6}
    return unpack(minimize(loss, start_at, jac=True, method="L-BFGS-B", options=options).x)  # type: ignore[call-overload]
