"""The attribute model: from a person's embedding to the probability of each value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from geostyle.core.arrays import BoolArray, FloatArray, IntArray
from geostyle.tables.vision import HEADS
from geostyle.vision.heads.calibration import Curve, calibrated, estimated_mix, reweighted, softmax
from geostyle.vision.heads.prompts import Linear

_SAMPLE = 3000
_TRUST_IN_LABELS = 1000  # the labels' own mix counts as at most this many of a city's people


@dataclass(frozen=True)
class Features:
    """SigLIP's two views of each person, and what the heads stand on, which may be the same."""

    siglip: FloatArray
    backbone: FloatArray


@dataclass(frozen=True)
class Mix:
    """How much more common each value is in a city than the prompts, and the labels, assume."""

    prompt: FloatArray
    head: FloatArray


@dataclass(frozen=True)
class Attribute:
    """Prompts for all values, and a calibrated head for those that have labelled examples."""

    values: Sequence[str]
    prompt: Linear
    examples: FloatArray  # of each value; all 0 where there is no head
    head: Linear | None = None
    curves: Sequence[Curve | None] = ()

    @property
    def trained(self) -> BoolArray:
        return self.examples > 0

    def mix(self, sample: Features) -> Mix:
        """Estimated from a sample of a city's people, with no labels."""
        even = np.full(len(self.values), 1 / len(self.values))
        prompt = estimated_mix(softmax(self.prompt(sample.siglip)), even, len(self.values)) / even
        if self.head is None:
            return Mix(prompt, np.ones(0))
        known = self.examples[self.trained] / self.examples.sum()
        trust = min(float(self.examples.sum()), _TRUST_IN_LABELS)
        return Mix(prompt, estimated_mix(self._from_head(self.head, sample), known, trust) / known)

    def probabilities(self, people: Features, mix: Mix | None = None) -> FloatArray:
        """Shape (people, values). A value with no example keeps what its prompt gives it."""
        result = softmax(self.prompt(people.siglip))
        result = reweighted(result, mix.prompt) if mix else result
        if self.head is not None:
            own = self._from_head(self.head, people)
            rest = 1 - result[:, ~self.trained].sum(axis=1, keepdims=True)
            result[:, self.trained] = rest.clip(0) * (reweighted(own, mix.head) if mix else own)
        return result

    def _from_head(self, head: Linear, people: Features) -> FloatArray:
        return calibrated(softmax(head(people.backbone)), self.curves)


def mix_sample(people: pl.DataFrame) -> IntArray:
    """The keys of the people from whom a city's mix is estimated: some of its first year's.

    Later weeks leave them the same, so a new week does not move the shares of past ones.
    """
    first_year = pl.col("taken_at") < pl.col("taken_at").sort().head(_SAMPLE).max() + timedelta(
        weeks=52
    )
    return people.filter(first_year)["key"].unique().sort().head(_SAMPLE).to_numpy()


def untrained(values: Sequence[str], prompt: Linear) -> Attribute:
    return Attribute(values, prompt, np.zeros(len(values)))


def to_table(model: Mapping[str, Attribute]) -> pl.DataFrame:
    rows = []
    for name, attribute in model.items():
        for index, value in enumerate(attribute.values):
            row = {"attribute": name, "value": value, "examples": int(attribute.examples[index])}
            row["prompt"] = _packed(attribute.prompt, index)
            if attribute.head and attribute.trained[index]:
                own = int(attribute.trained[:index].sum())
                row["head"] = _packed(attribute.head, own)
                row["curve"] = (
                    None if (curve := attribute.curves[own]) is None else curve.ravel().tolist()
                )
            rows.append(row)
    return pl.DataFrame(rows, HEADS.schema)


def from_table(table: pl.DataFrame) -> dict[str, Attribute]:
    model = {}
    for rows in table.partition_by("attribute", maintain_order=True):
        trained = rows.drop_nulls("head")
        model[rows["attribute"][0]] = Attribute(
            rows["value"].to_list(),
            _unpacked(rows["prompt"]),
            rows["examples"].to_numpy().astype(float),
            _unpacked(trained["head"]) if trained.height else None,
            [None if c is None else c.to_numpy().reshape(2, -1) for c in trained["curve"]],
        )
    return model


def _packed(linear: Linear, row: int) -> list[float]:
    return [*linear.weights[row].tolist(), float(linear.bias[row])]


def _unpacked(rows: pl.Series) -> Linear:
    numbers = np.array(rows.to_list(), np.float32)
    return Linear(numbers[:, :-1], numbers[:, -1])
