"""A city's photos: which of those that its manifests list are at hand."""

from datetime import date

import polars as pl

from assets.core.stage import Tables, city_asset
from assets.prepare.ingest import ingest
from geostyle.core.gazetteer import Place
from geostyle.inputs.merging import check_removals, impossible_date, merged_manifests
from geostyle.inputs.reading import split_rejected
from geostyle.settings import Settings
from geostyle.tables.inputs import MANIFEST_ROWS, REJECTED
from geostyle.tables.people import PHOTOS
from resources.images.image_store import Images
from resources.progress import Reporter
from resources.storage.source_index import Sources
from resources.storage.table_store import Store


def _inputs(city: Place, sources: Sources, images: Images, today: date) -> object:
    paths = sources.read(MANIFEST_ROWS, "photos", city.city, ["path"])["path"]
    return sources.state("photos", city.city, today), images.state(paths, "photos", city.city)


@city_asset(
    "inputs",
    {"polars"},
    writes=[PHOTOS, REJECTED],
    after=[ingest],
    settings=["inputs.earliest", "downloads"],
    watches=_inputs,
)
def photos(
    city: Place,
    sources: Sources,
    images: Images,
    store: Store,
    settings: Settings,
    reporter: Reporter,
    today: date,
    allow_removals: bool,
) -> Tables:
    """The city's dated photos, each with a hash of its bytes. Only new files are read."""
    sources.check_readable("photos", city.city)
    rows = merged_manifests(sources.read(MANIFEST_ROWS, "photos", city.city))
    rows = rows.with_columns(reason=impossible_date("taken_at", settings.inputs.earliest, today))
    rows, misdated = split_rejected(rows, pl.col("image"))
    before = store.read(PHOTOS, city.city, columns=["path", "stamp", "content", "taken_at"])
    rows, missing = images.identified(rows, before)
    if not allow_removals:
        check_removals(city.name, "photos", before["taken_at"], rows["taken_at"])
    reporter.facts["photos without boxes"] = rows["x1"].null_count()
    return {PHOTOS: rows, REJECTED: pl.concat([misdated, missing])}


def has_no_photos(city: Place, store: Store) -> bool:
    return not store.receipt("photos", city.city).rows.get(PHOTOS.name)
