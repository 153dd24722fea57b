"""The people in a city's photos, and their embeddings."""

import polars as pl

from assets.cities.photos import has_no_photos, photos
from assets.core.stage import Tables, city_asset
from assets.prepare.labels import backbone
from assets.prepare.model_state import siglip_state
from geostyle.core.gazetteer import Place
from geostyle.inputs.reading import split_rejected, with_reasons
from geostyle.settings import Settings
from geostyle.tables.common import CORNERS
from geostyle.tables.inputs import REJECTED
from geostyle.tables.people import BOXES, EMBEDDED, PHOTOS
from geostyle.tables.vision import DETECTIONS
from geostyle.vision.people import with_given_crops, with_keys
from geostyle.vision.regions import KEPT
from resources.inference.model_registry import Weights
from resources.inference.model_runner import Models
from resources.storage.source_index import Sources
from resources.storage.table_store import Store

_USUAL_REJECTIONS = 0.1


def _detector(city: Place, store: Store, settings: Settings, weights: Weights) -> object:
    """Its settings matter only to a city that has photos without boxes."""
    needed = store.receipt("photos", city.city).facts.get("photos without boxes")
    return needed and (settings.detector, weights.state(settings.detector.model))


@city_asset(
    "vision",
    {"pytorch"},
    writes=[BOXES, DETECTIONS, REJECTED],
    deps=[photos],
    watches=_detector,
    idle=has_no_photos,
)
def people(city: Place, store: Store, models: Models) -> Tables:
    """Each person's box: the manifest's, or the detector's in a photo that has none."""
    rows = store.read(PHOTOS, city.city)
    unboxed = rows.filter(pl.col("x1").is_null()).drop(CORNERS)
    found, failures = models.detect(unboxed, embed_people=True)
    unboxed, rejected = split_rejected(with_reasons(unboxed, "content", failures), pl.col("image"))
    found = unboxed.join(found, on="content", how="left")
    outcomes = found.group_by("city", pl.col("outcome").fill_null("photo with nobody")).len("count")
    given = with_given_crops(rows.drop_nulls("x1"))
    boxes = pl.concat([given, found.filter(outcome=KEPT).select(given.columns)])
    boxes = with_keys(boxes.sort("image", "taken_at", *CORNERS, "path"))
    row = pl.int_range(pl.len())
    person = row - (row * pl.col("image").ne_missing(pl.col("image").shift())).cum_max()
    return {BOXES: boxes.with_columns(person=person), DETECTIONS: outcomes, REJECTED: rejected}


def few_photos_are_rejected(city: Place, store: Store, sources: Sources) -> str | None:
    """At most a tenth of the city's photos are rejected."""
    rejected = store.read(REJECTED, city.city, columns=["city"]).filter(city=city.city).height
    rejected += sources.count_rejected(city.city)
    used = store.read(EMBEDDED, city.city, columns=["image"]).n_unique()
    if rejected > _USUAL_REJECTIONS * (rejected + used):
        return f"{rejected:,} of its rows were rejected, beside {used:,} photos used."
    return None


@city_asset(
    "vision",
    {"pytorch"},
    writes=[EMBEDDED, REJECTED],
    deps=[people, backbone],
    watches=siglip_state,
    idle=has_no_photos,
    checks=[few_photos_are_rejected],
)
def embeddings(city: Place, store: Store, models: Models) -> Tables:
    """The people whose crops are embedded. A crop is embedded once, whatever its file is called."""
    boxes = store.read(BOXES, city.city)
    failures = models.embed(boxes) if boxes.height else {}
    embedded, rejected = split_rejected(with_reasons(boxes, "key", failures), pl.col("image"))
    return {EMBEDDED: embedded, REJECTED: rejected.unique(maintain_order=True)}


def has_no_people(city: Place, store: Store) -> bool:
    return not store.receipt("embeddings", city.city).rows.get(EMBEDDED.name)
