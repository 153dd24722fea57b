"""The models that turn embeddings into attributes and phrases, shared by all cities."""

from collections.abc import Mapping

import polars as pl

from assets.core.stage import Tables, first_asset
from assets.prepare.labels import backbone, labels
from assets.prepare.model_state import siglip_state
from geostyle.inputs.reading import split_rejected, with_reasons
from geostyle.settings import Settings
from geostyle.tables.inputs import REJECTED
from geostyle.tables.vision import ATTRIBUTE_CONFUSION, ATTRIBUTE_QUALITY, HEADS, LABELS
from geostyle.vision.heads.attributes import Attribute, to_table, untrained
from geostyle.vision.heads.evaluation import quality_tables
from geostyle.vision.heads.labelled import Labelled
from geostyle.vision.heads.prompts import (
    attribute_phrases,
    attribute_prompts,
    clothing_directions,
    phrase_prompts,
)
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.source_index import Sources
from resources.storage.table_store import SHARED, Store

_WRITES = [ATTRIBUTE_QUALITY, ATTRIBUTE_CONFUSION, HEADS, REJECTED]


def _nothing_to_look_at(sources: Sources, store: Store) -> bool:
    labelled = store.receipt("labels", SHARED).rows.get(LABELS.name)
    return not (labelled or sources.partitions("photos"))


@first_asset(
    "vision",
    {"scikitlearn", "scipy"},
    writes=_WRITES,
    deps=[labels, backbone],
    settings=["vision.attributes"],
    watches=siglip_state,
    idle=_nothing_to_look_at,
    preview=lambda store: {
        "quality": store.read(ATTRIBUTE_QUALITY, stage="attribute_model"),
        "confusion": store.read(ATTRIBUTE_CONFUSION, stage="attribute_model"),
    },
)
def attribute_model(store: Store, settings: Settings, models: Models, reporter: Reporter) -> Tables:
    """Text prompts for each attribute, and calibrated heads for those that have labels."""
    phrases = attribute_phrases(settings.vision)
    prompts = attribute_prompts(phrases, settings.vision.model, models.embed_texts)
    model = {name: untrained(list(phrases[name]), prompt) for name, prompt in prompts.items()}
    tables = _trained(model, store, settings, models)
    for row in tables.get(ATTRIBUTE_QUALITY, ATTRIBUTE_QUALITY.empty()).to_dicts():
        reporter.facts[f"accuracy of {row['attribute']}"] = round(row["accuracy"], 3)
    return tables


@first_asset(
    "vision",
    {"scikitlearn", "scipy"},
    writes=_WRITES[:-1],
    deps=[labels, backbone],
    settings=["vision.phrases"],
    watches=siglip_state,
    idle=lambda settings, sources, store: (
        not settings.vision.phrases or _nothing_to_look_at(sources, store)
    ),
    preview=lambda store: {"quality": store.read(ATTRIBUTE_QUALITY, stage="phrase_model")},
)
def phrase_model(store: Store, settings: Settings, models: Models) -> Tables:
    """A prompt for each phrase in the settings, and a calibrated head for those that have labels."""
    prompts = phrase_prompts(list(dict.fromkeys(settings.vision.phrases)), models.embed_texts)
    model = {phrase: untrained(("No", "Yes"), prompt) for phrase, prompt in prompts.items()}
    return _trained(model, store, settings, models)


def _trained(
    model: Mapping[str, Attribute], store: Store, settings: Settings, models: Models
) -> Tables:
    vocabulary = {name: tuple(attribute.values) for name, attribute in model.items()}
    labelled = Labelled.of(store.read(LABELS), vocabulary)
    if not labelled.labels:
        return {HEADS: to_table(model)}
    from geostyle.vision.heads.training import trained_attributes

    people = with_reasons(labelled.people, "key", models.embed(labelled.people))
    labelled = labelled.subset(people["reason"].is_null().to_numpy())
    rejected = split_rejected(people, pl.col("image"))[1]
    if not labelled.labels:
        return {HEADS: to_table(model), REJECTED: rejected}
    trained, unseen = trained_attributes(
        model,
        models.features(labelled.people["key"].to_numpy()),
        labelled.labels,
        labelled.folds(settings.training.finetune),
        None if models.backbone else clothing_directions(models.embed_texts),
    )
    quality, confusion = quality_tables(trained, unseen, labelled.labels)
    return {
        HEADS: to_table(trained),
        ATTRIBUTE_QUALITY: quality,
        ATTRIBUTE_CONFUSION: confusion,
        REJECTED: rejected,
    }
