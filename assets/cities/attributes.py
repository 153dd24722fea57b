"""Each person's attributes and phrases, from the stored embeddings."""

import numpy as np
import polars as pl

from assets.cities.people import embeddings, has_no_people
from assets.core.stage import Tables, city_asset
from assets.prepare.attribute_model import attribute_model, phrase_model
from assets.prepare.model_state import siglip_state
from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.gazetteer import Place
from geostyle.core.hashing import digest
from geostyle.tables.people import EMBEDDED, SCORED_VALUES, SCORES
from geostyle.tables.vision import EXEMPLARS, HEADS
from geostyle.vision.heads.attributes import from_table, mix_sample
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.scores import Scorer
from resources.storage.table_store import SHARED, Store


@city_asset(
    "vision",
    {"numpy"},
    writes=[SCORES, SCORED_VALUES],
    deps=[embeddings, attribute_model],
    watches=siglip_state,
    idle=has_no_people,
)
def attributes(city: Place, store: Store, models: Models, reporter: Reporter) -> Tables:
    """Each person's probability of each value, adjusted to the city's own mix."""
    heads = store.read(HEADS, stage="attribute_model")
    if heads.is_empty():
        return {}
    model = from_table(heads)
    sample = mix_sample(store.read(EMBEDDED, city.city, columns=["key", "taken_at"]))
    features = models.features(sample)
    mixes = {name: attribute.mix(features) for name, attribute in model.items()}

    def score(keys: IntArray) -> FloatArray:
        people = models.features(keys)
        return np.hstack([model[name].probabilities(people, mixes[name]) for name in model])

    values = heads.select(
        "attribute", "value", calibrated=pl.col("examples") > 0, measure=pl.lit("share")
    )
    version = digest(store.receipt("attribute_model", SHARED).digest, sample.tolist())
    return Scorer(store, reporter, models, city.city, "attribute").tables(values, version, score)


@city_asset(
    "vision",
    {"numpy"},
    writes=[SCORES, SCORED_VALUES, EXEMPLARS],
    deps=[embeddings, phrase_model],
    watches=siglip_state,
    idle=lambda city, store, settings: not settings.vision.phrases or has_no_people(city, store),
)
def phrases(city: Place, store: Store, models: Models, reporter: Reporter) -> Tables:
    """How well each phrase in the settings suits each person. No image is opened."""
    heads = store.read(HEADS, stage="phrase_model")
    model = from_table(heads)

    def score(keys: IntArray) -> FloatArray:
        people = models.features(keys)
        return np.column_stack([phrase.probabilities(people)[:, 1] for phrase in model.values()])

    calibrated = pl.col("examples") > 0
    values = heads.filter(value="Yes").select(
        value="attribute",
        attribute=pl.lit("phrase"),
        calibrated=calibrated,
        measure=pl.when(calibrated).then(pl.lit("share")).otherwise(pl.lit("index")),
    )
    scorer = Scorer(store, reporter, models, city.city, "phrase")
    tables = scorer.tables(values, store.receipt("phrase_model", SHARED).digest, score)
    return tables | {EXEMPLARS: scorer.exemplars(tables)}
