"""Labels as arrays, with a row for each person."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from geostyle.core.arrays import BoolArray, IntArray
from geostyle.core.attributes import Vocabulary
from geostyle.vision.heads.calibration import UNLABELLED

FOLDS = 5


@dataclass(frozen=True)
class Labelled:
    """For each attribute that has any label, each person's value by index, or `UNLABELLED`."""

    people: pl.DataFrame
    labels: dict[str, IntArray]

    @classmethod
    def of(cls, rows: pl.DataFrame, vocabulary: Vocabulary) -> "Labelled":
        """From the `labels` table, less the attributes that are not in the vocabulary."""
        rows = rows.filter(pl.col("attribute").is_in(list(vocabulary)))
        people = rows.unique("key", keep="first").sort("key").drop("attribute", "value")
        labels = {}
        for (name,), own in rows.partition_by("attribute", as_dict=True).items():
            index = {value: position for position, value in enumerate(vocabulary[name])}
            values = people.select("key").join(own, on="key", how="left", maintain_order="left")
            labels[name] = np.array([index.get(value, UNLABELLED) for value in values["value"]])
        return cls(people, {name: labels[name] for name in vocabulary if name in labels})

    def subset(self, keep: BoolArray) -> "Labelled":
        labels = {name: given[keep] for name, given in self.labels.items()}
        labels = {name: given for name, given in labels.items() if (given != UNLABELLED).any()}
        return Labelled(self.people.filter(keep), labels)

    def folds(self, finetuned: bool) -> IntArray:
        """The people of one image share a fold. Fine-tuning sees all folds but 0, which are −1."""
        folds = self.people["content"].to_numpy() % FOLDS
        return np.where(folds > 0, -1, 0) if finetuned else folds
