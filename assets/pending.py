"""The photos that the next refresh will give to each model. No image is opened."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from geostyle.inputs.discovery import MISSING
from geostyle.inputs.merging import impossible_date, merged_manifests
from geostyle.tables.catalog import PRODUCT_IMAGES, PRODUCT_ROWS
from geostyle.tables.inputs import MANIFEST_ROWS
from geostyle.tables.people import CROP_CORNERS, PHOTOS
from geostyle.vision.people import detected_people, with_given_crops, with_keys
from geostyle.vision.regions import KEPT
from resources.inference.model_runner import CachedModel, whole_images
from resources.workspace import Workspace

_COLUMNS = {"path": pl.String, **dict.fromkeys(CROP_CORNERS, pl.Float64)}


@dataclass(frozen=True)
class PendingWork:
    """Rows with `path` and a crop, for `Models.run`."""

    detection: pl.DataFrame
    embedding: pl.DataFrame
    visual_words: pl.DataFrame


def find_pending_work(workspace: Workspace) -> PendingWork:
    """Rows of the last ingest whose file is new or changed, or whose result is not cached."""
    detection, embedding = [], []
    for city in sorted(workspace.sources.partitions("photos")):
        rows = merged_manifests(workspace.sources.read(MANIFEST_ROWS, "photos", city))
        earliest = workspace.settings.inputs.earliest
        rows = rows.filter(impossible_date("taken_at", earliest, workspace.today).is_null())
        rows = _join_known_contents(workspace, rows, workspace.store.read(PHOTOS, city))
        unboxed = rows.filter(pl.col("x1").is_null()).unique("path")
        if unboxed.height:
            detection.append(_select_uncached(whole_images(unboxed), workspace.models.detector))
        for people in _list_people(workspace, rows.drop_nulls("x1"), unboxed):
            embedding.append(_select_uncached(people, workspace.models.siglip))
    products = []
    for catalog in sorted(workspace.sources.partitions("products")):
        rows = (
            workspace.sources.read(PRODUCT_ROWS, "products", catalog, ["path"])
            .drop_nulls()
            .unique()
        )
        rows = _join_known_contents(workspace, rows, workspace.store.read(PRODUCT_IMAGES, catalog))
        products.append(_select_uncached(whole_images(rows), workspace.models.activations))
    empty = pl.DataFrame(schema=_COLUMNS)
    return PendingWork(
        *(pl.concat([empty, *each]).unique() for each in (detection, embedding, products))
    )


def _join_known_contents(
    workspace: Workspace, rows: pl.DataFrame, before: pl.DataFrame
) -> pl.DataFrame:
    files = workspace.images.find_known_contents(rows["path"], before)
    return rows.join(files.filter(pl.col("stamp") != MISSING), on="path")


def _list_people(
    workspace: Workspace, boxed: pl.DataFrame, unboxed: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """The people with a given box, and those that the detector has found already."""
    given = with_given_crops(boxed)
    yield given.filter(pl.col("content").is_null()).with_columns(key=pl.lit(None, pl.Int64))
    yield with_keys(given.drop_nulls("content"))
    hashed = unboxed.select("path", "content").drop_nulls()
    if hashed.height:
        detections = workspace.models.detector.cache.get(hashed["content"].to_numpy())
        found = detected_people(detections, workspace.settings.detector).filter(outcome=KEPT)
        yield with_keys(hashed.join(found, on="content"))


def _select_uncached(rows: pl.DataFrame, model: CachedModel) -> pl.DataFrame:
    missing = model.cache.missing(rows["key"].drop_nulls().to_numpy())
    is_pending = pl.col("key").is_null() | pl.col("key").is_in(missing)
    return rows.filter(is_pending).select(*_COLUMNS).cast(_COLUMNS)  # type: ignore[arg-type]
