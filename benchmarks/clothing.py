"""The labelled clothing photos of Chen, Gallagher and Girod (2012), embedded once."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import data
from geostyle.core.attributes import STREETSTYLE
from geostyle.vision.heads.calibration import UNLABELLED
from resources.home import Home
from resources.workspace import Workspace

SCRATCH = Path(__file__).parent.parent / "build" / "benchmark-home"


@cache
def models():
    """The default models, with a cache that outlives the run."""
    return Workspace(Home(SCRATCH).create()).models


@cache
def photos():
    """Their labels, with `model_labelled.csv`'s four further attributes for 192 of them."""
    folder = data("clothing")
    further = pl.read_csv(Path(__file__).with_name("model_labelled.csv"))
    labels = pl.read_csv(folder / "labels.csv").join(further, on="image", how="left")
    crop = {f"crop_{corner}": corner for corner in ("x1", "y1", "x2", "y2")}
    labels = labels.sort("image").with_columns(path=f"{folder}/" + pl.col("image"), **crop)
    return labels.with_row_index("key").cast({"key": pl.Int64})


@cache
def embeddings():
    models().embed(photos())
    return models().embeddings.vectors(photos()["key"].to_numpy())


def labels(attribute, with_folded=False):
    """The data set has no folded neckline; some that it leaves unlabelled are model-labelled so."""
    given = photos()[attribute]
    if with_folded and attribute == "neckline_shape":
        given = given.fill_null(photos()["folded"])
    index = {value: position for position, value in enumerate(STREETSTYLE[attribute])}
    return np.array([index.get(value, UNLABELLED) for value in given])
