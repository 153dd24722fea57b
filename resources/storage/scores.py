"""Each person's probabilities, as the store keeps them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.hashing import digest
from geostyle.tables.people import EMBEDDED, SCORED_VALUES, SCORES
from geostyle.tables.schema import Table
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.table_store import Store

Score = Callable[[IntArray], FloatArray]
"""From embeddings' keys to a number for each person and value."""

_PEOPLE_AT_A_TIME = 4096
_EXEMPLARS, _SHORTLIST = 8, 150


def matrix(lists: pl.Series) -> FloatArray:
    """A column of equally long lists as an array, (rows, length)."""
    return lists.explode().to_numpy().reshape(len(lists), -1)


def all_scores(store: Store, city: str) -> tuple[pl.DataFrame, FloatArray]:
    """Every scored value of a city, and its people's probabilities, (people, values)."""
    values = store.read(SCORED_VALUES, city)
    kinds = values["kind"].unique(maintain_order=True)
    scores = [store.read(SCORES, city, f"{kind}s", ["probabilities"]).to_series() for kind in kinds]
    return values, np.hstack([matrix(each) for each in scores] or [np.zeros((0, 0))])


@dataclass(frozen=True)
class Scorer:
    """Scores a city's people on the values of one kind, whose stage is named `<kind>s`."""

    store: Store
    reporter: Reporter
    models: Models
    city: str
    kind: str

    def tables(self, values: pl.DataFrame, version: str, score: Score) -> dict[Table, pl.DataFrame]:
        """People whom this `version` of `score` has scored before keep their probabilities."""
        scorer = digest(version, self.models.embeddings.path.name)
        people = self.store.read(EMBEDDED, self.city, columns=["city", "image", "person", "key"])
        keys = people["key"].to_numpy()
        probabilities = np.empty((len(keys), values.height), np.float32)
        todo = np.arange(len(keys))
        before = self.store.read(
            SCORES, self.city, f"{self.kind}s", ["key", "scorer", "probabilities"]
        )
        if before.height and before["scorer"][0] == scorer:
            order = np.argsort(old := before["key"].to_numpy())
            rows = order[np.searchsorted(old[order], keys).clip(max=len(old) - 1)]
            probabilities[:] = matrix(before["probabilities"])[rows]
            todo = todo[old[rows] != keys]
        for start in range(0, len(todo), _PEOPLE_AT_A_TIME):
            chunk = todo[start : start + _PEOPLE_AT_A_TIME]
            probabilities[chunk] = score(keys[chunk])
        self.reporter.facts |= {"people scored": len(todo), "people reused": len(keys) - len(todo)}
        kind = pl.lit(self.kind)
        return {
            SCORES: people.with_columns(
                kind=kind, scorer=pl.lit(scorer), probabilities=probabilities
            ),
            SCORED_VALUES: values.with_row_index("position").with_columns(
                city=pl.lit(self.city), kind=kind
            ),
        }

    def exemplars(
        self, tables: Mapping[Table, pl.DataFrame], typical: Score | None = None
    ) -> pl.DataFrame:
        """The likeliest people for each value or, among many who are sure, the most `typical`."""
        people = tables[SCORES].filter(pl.col("key").is_first_distinct())
        keys, best = people["key"].to_numpy(), []
        for column, own in enumerate(matrix(people["probabilities"]).T):
            top = np.flatnonzero(
                own >= np.partition(own, -min(_SHORTLIST, len(own)))[-min(_SHORTLIST, len(own))]
            )
            top = top[np.argsort(-own[top], kind="stable")][:_SHORTLIST]
            if typical:
                top = top[own[top] >= own[top[0]] / 2]
                top = top[np.argsort(-typical(keys[top])[:, column], kind="stable")]
            top = top[:_EXEMPLARS]
            value = tables[SCORED_VALUES].select("attribute", "value")[column]
            chosen = people.select("city", "image", "person")[top].with_columns(
                probability=own[top]
            )
            best.append(chosen.join(value, how="cross").with_row_index("position", 1))
        return pl.concat(best)
