"""A city's styles."""

import numpy as np
import polars as pl

from assets.cities.people import embeddings, has_no_people
from assets.core.stage import Tables, city_asset
from assets.prepare.model_state import siglip_state
from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.gazetteer import Place
from geostyle.core.hashing import digest
from geostyle.settings import Settings
from geostyle.styles.mixture import (
    EMPHASIS,
    SAMPLE,
    Mixture,
    fit_mixture,
    style_count,
    style_features,
)
from geostyle.styles.naming import style_names
from geostyle.tables.people import EMBEDDED, SCORED_VALUES, SCORES, STYLES
from geostyle.tables.vision import EXEMPLARS, STYLE_MODELS
from geostyle.vision.heads.prompts import PHRASES, attribute_prompts
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.scores import Scorer, matrix
from resources.storage.table_store import Store


@city_asset(
    "vision",
    {"scikitlearn"},
    writes=[STYLES, STYLE_MODELS, SCORES, SCORED_VALUES, EXEMPLARS],
    deps=[embeddings],
    settings=["styles"],
    watches=siglip_state,
    idle=has_no_people,
    refits=True,
    preview=lambda city, store: {"styles": store.read(STYLES, city.city).drop("city")},
)
def styles(
    city: Place, store: Store, settings: Settings, models: Models, reporter: Reporter, refit: bool
) -> Tables:
    """Clusters of people who are dressed alike. They are refitted when the city has doubled."""
    keys = store.read(EMBEDDED, city.city, columns=["key"])["key"].unique().sort().to_numpy()
    model, most = store.read(STYLE_MODELS, city.city), settings.styles.count
    due = (
        model.is_empty() or refit or len(keys) >= 2 * model["people"][0] or most != model["most"][0]
    )
    if due and not style_count(len(keys), most):
        return {}
    phrases = {name: PHRASES[name] for name in EMPHASIS}
    prompts = attribute_prompts(phrases, settings.vision.model, models.embed_texts)

    def features(keys: IntArray) -> FloatArray:
        return style_features(models.embeddings.vectors(keys), prompts)

    if due:  # keys are hashes, so the first are a random sample
        model = _fitted(features(keys[:SAMPLE]), len(keys), most, model).with_columns(
            city=pl.lit(city.city)
        )
    model = STYLE_MODELS.conform(model)
    mixture = _mixture(model)
    values = model.select(
        "name",
        attribute=pl.lit("style"),
        value=pl.format("{}-{}", "city", pl.col("style").cast(pl.String).str.zfill(2)),
        calibrated=False,
        measure=pl.lit("share"),
    )
    scorer = Scorer(store, reporter, models, city.city, "style")
    tables = scorer.tables(
        values, digest(model.rows()), lambda k: mixture.probabilities(features(k))
    )
    shares = matrix(tables[SCORES]["probabilities"]).mean(axis=0, dtype=float).clip(0, 1)
    exemplars = scorer.exemplars(tables, lambda keys: mixture.log_densities(features(keys)))
    named = tables[SCORED_VALUES].with_columns(share=shares)
    return tables | {STYLES: named, STYLE_MODELS: model, EXEMPLARS: exemplars}


def _mixture(model: pl.DataFrame) -> Mixture:
    parts = (matrix(model["mean"]), matrix(model["variance"]))
    return Mixture(model["style"].to_numpy(), model["weight"].to_numpy(), *parts)


def _fitted(sample: FloatArray, people: int, most: int, before: pl.DataFrame) -> pl.DataFrame:
    earlier, issued = (_mixture(before), before["issued"][0]) if before.height else (None, 0)
    mixture = fit_mixture(sample, style_count(people, most), earlier, issued)
    columns = {
        "style": mixture.ids,
        "name": style_names(mixture),
        "weight": mixture.weights,
        "mean": mixture.means,
        "variance": mixture.variances,
    }
    return pl.DataFrame(columns).with_columns(
        people=people, most=most, issued=int(np.max([issued, *mixture.ids]))
    )
