"""Writes `geostyle/vision/heads/corrections.json`: `python -m benchmarks.fit_corrections`.

For each attribute it fits two scales and a bias for each value, with every class weighted alike,
so that the numbers carry nothing of the data set's own mix.
"""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks import clothing
from geostyle.settings import VisionSettings
from geostyle.vision.heads import prompts
from geostyle.vision.heads.calibration import softmax

CREDIT = (
    "Fitted on the Clothing Attributes Dataset (Chen, Gallagher and Girod 2012), labelled by "
    "Mechanical Turk workers. Hats, glasses, jackets, layers and folded necklines are "
    "model-labelled on 192 of its photos."
)


def fitted(text, embeddings, labels):
    """A value with no example gets no bias of its own, and takes no part in the fit."""
    x, labels = embeddings[labels >= 0], labels[labels >= 0]
    present, y, counts = np.unique(labels, return_inverse=True, return_counts=True)
    weight = len(y) / len(present) / counts[y]

    def unpack(theta):
        biases = np.zeros(len(text))
        biases[present] = theta[2:]
        return 100 * theta[:2], biases

    views = [view.astype(float) @ text[present].T for view in np.split(x, 2, axis=1)]

    def loss(theta):
        p = softmax(100 * (theta[0] * views[0] + theta[1] * views[1]) + theta[2:])
        return theta[2:] @ theta[2:] / 8 - weight @ np.log(p[np.arange(len(y)), y] + 1e-12)

    bounds = [(0, None)] * 2 + [(None, None)] * len(present)
    scales, biases = unpack(minimize(loss, [0.7, 0.7, *[0] * len(present)], bounds=bounds).x)
    return {"scales": scales.round(1).tolist(), "biases": biases.round(2).tolist()}


def corrections(rows=slice(None)):
    embed, x = clothing.models().embed_texts, clothing.embeddings()[rows]
    return {
        name: fitted(
            prompts.directions(list(values.values()), embed), x, clothing.labels(name, True)[rows]
        )
        for name, values in prompts.PHRASES.items()
    }


if __name__ == "__main__":
    lines = [f'  "{name}": {json.dumps(numbers)}' for name, numbers in corrections().items()]
    head = f'{{\n"credit": "{CREDIT}",\n"model": "{VisionSettings().model}",\n"attributes": {{\n'
    path = Path(prompts.__file__).with_name("corrections.json")
    path.write_text(head + ",\n".join(lines) + "\n}\n}\n")
