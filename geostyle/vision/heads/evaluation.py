"""How good an attribute's probabilities are, against labels."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.tables.vision import ATTRIBUTE_CONFUSION, ATTRIBUTE_QUALITY
from geostyle.vision.heads.attributes import Attribute

_BINS = 10


def quality(probabilities: FloatArray, labels: IntArray) -> dict[str, float]:
    """The columns of `attribute_quality`. Means are over the values that the labels hold."""
    truth = np.eye(probabilities.shape[1], dtype=bool)[labels]
    present = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    right, sure = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    gaps = np.bincount(np.minimum(sure * _BINS, _BINS - 1).astype(int), sure - right)
    columns = [(probabilities[:, value], truth[:, value]) for value in present]
    return {
        "accuracy": float(right.mean()),
        "calibration_error": float(abs(gaps).sum() / len(labels)),
        "share_error": float(np.mean([abs(p.mean() - has.mean()) for p, has in columns] or 0)),
        "response": float(np.mean([p[has].mean() - p[~has].mean() for p, has in columns] or 0)),
    }


def quality_tables(
    model: Mapping[str, Attribute], unseen: Mapping[str, FloatArray], labels: Mapping[str, IntArray]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`attribute_quality` and `attribute_confusion`, from probabilities for held-out people."""
    qualities, confusions = [], []
    for name, probabilities in unseen.items():
        tested = ~np.isnan(probabilities[:, 0])
        p, y, values = probabilities[tested], labels[name][tested], model[name].values
        isotonic = any(curve is not None for curve in model[name].curves)
        facts = {"labels": len(y), "calibration": "isotonic" if isotonic else "temperature"}
        qualities.append({"attribute": name, **facts, **quality(p, y)})
        cells = Counter(zip(y.tolist(), p.argmax(axis=1).tolist(), strict=True))
        confusions += [(name, values[i], values[j], count) for (i, j), count in cells.items()]
    return (
        pl.DataFrame(qualities, ATTRIBUTE_QUALITY.schema),
        pl.DataFrame(confusions, ATTRIBUTE_CONFUSION.schema, orient="row"),
    )
