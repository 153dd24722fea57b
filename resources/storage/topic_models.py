"""A catalog's documents and topic models, as the store keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from geostyle.catalog.documents import Thresholds, text_matrix, text_vocabulary, visual_vocabulary
from geostyle.catalog.topics import Corpus, TopicModel
from geostyle.settings import CatalogSettings
from geostyle.tables.catalog import ITEM_WORDS, SEEN_IMAGES, TOPIC_WORDS
from resources.inference.model_runner import Models
from resources.storage.scores import matrix
from resources.storage.table_store import Store

_SAMPLE = 2000


@dataclass(frozen=True)
class Lexicon:
    """What turns items into documents. It is fixed when the models are fitted."""

    vocabulary: Mapping[str, Sequence[str]]
    thresholds: Thresholds


class Documents:
    def __init__(self, store: Store, models: Models, catalog: str) -> None:
        self._models, self._images = models, store.read(SEEN_IMAGES, catalog)
        self.items, self._words = store.read(ITEM_WORDS, catalog).get_columns()

    def lexicon(self, settings: CatalogSettings) -> Lexicon:
        vocabulary, thresholds = {}, Thresholds([], [])
        if self._images.height:  # keys are hashes, so the first are a random sample
            keys = self._images["content"].unique().sort().head(_SAMPLE).to_numpy()
            sample = self._models.activations.cache.vectors(keys)
            vocabulary["image"] = visual_vocabulary(sample, settings.layers)
            thresholds = Thresholds.of(sample, settings)
        if words := text_vocabulary(self._words):
            vocabulary["text"] = words
        return Lexicon(vocabulary, thresholds)

    def corpus(self, lexicon: Lexicon) -> Corpus:
        """An item's visual document is the union of its images'."""
        corpus: dict[str, Any] = {}
        if "image" in lexicon.vocabulary:
            corpus["image"] = csr_array(
                (len(self.items), len(lexicon.vocabulary["image"])), dtype=np.float32
            )
        if "image" in lexicon.vocabulary and self._images.height:
            cache = self._models.activations.cache
            chunks = (
                cache.vectors(part["content"].to_numpy())
                for part in self._images.iter_slices(_SAMPLE)
            )
            active = vstack([csr_array(lexicon.thresholds.active(chunk)) for chunk in chunks])
            owner = self.items.search_sorted(self._images["item"]).to_numpy()
            owns = csr_array(
                (np.ones(len(owner), bool), (owner, np.arange(len(owner)))),
                (len(self.items), len(owner)),
            )
            corpus["image"] = (owns @ active).astype(np.float32)
        if "text" in lexicon.vocabulary:
            corpus["text"] = text_matrix(self._words, lexicon.vocabulary["text"])
        return corpus


def words_table(models: Mapping[str, TopicModel], lexicon: Lexicon) -> pl.DataFrame:
    parts = [
        pl.DataFrame(
            {
                "word": lexicon.vocabulary[language],
                "emphasis": model.emphasis[language],
                "weights": topics,
            }
        ).with_columns(model=pl.lit(name), language=pl.lit(language))
        for name, model in models.items()
        for language, topics in model.topics.items()
    ]
    return pl.concat(map(TOPIC_WORDS.conform, parts))


def stored_models(fits: pl.DataFrame, words: pl.DataFrame) -> tuple[dict[str, TopicModel], Lexicon]:
    models: dict[str, TopicModel] = {}
    vocabulary: dict[str, list[str]] = {}
    for name, ids in fits.select("model", "topics").rows():
        parts = {p["language"][0]: p for p in words.filter(model=name).partition_by("language")}
        vocabulary |= {language: part["word"].to_list() for language, part in parts.items()}
        models[name] = TopicModel(
            np.array(ids),
            {language: part["emphasis"].to_numpy() for language, part in parts.items()},
            {language: matrix(part["weights"]) for language, part in parts.items()},
        )
    return models, Lexicon(vocabulary, Thresholds(*fits.select("t1", "dense").row(0)))
