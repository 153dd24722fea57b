"""The report that analysts open."""

from collections.abc import Iterator, Sequence

import polars as pl

from assets.core.stage import Tables, last_asset, with_ancestors
from assets.publish.database import database
from geostyle.report import builder
from geostyle.settings import Settings
from geostyle.tables import PUBLIC
from geostyle.tables.insights import SEASONS
from resources.home import Home
from resources.images.image_store import Images
from resources.storage.report_site import ReportSite
from resources.storage.table_store import SHARED, Store

_TABLES = {table.name: table for table in PUBLIC}
_OVERVIEW = (
    "cities",
    "fits",
    "styles",
    "events",
    "movers",
    "rejected",
    "topics",
    "backtests",
    "table2",
    "attribute_quality",
)
_OF_A_CITY = (
    "trends",
    "fits",
    "scored_values",
    "event_trends",
    "event_photos",
    "exemplars",
    "styles",
)
_OF_A_CATALOG = ("topics", "products", "similar_items", "topic_evaluation")


def _warnings(store: Store) -> Iterator[tuple[str, str]]:
    """Failures and unreadable files are only named: their messages may quote users' rows."""
    for stage in with_ancestors([database]):
        for partition in sorted(store.partitions(stage.name)):
            receipt = store.receipt(stage.name, partition)
            where = "" if partition == SHARED else partition
            if receipt.failure:
                yield where, f"The stage {stage.name} failed, so its last good results are shown."
            elif receipt.warnings and stage.name == "ingest":
                yield where, "An input file cannot be read. `geostyle status` says why."
            else:
                yield from ((where, text) for text in receipt.warnings.values())


@last_asset(
    "publish",
    {"html"},
    deps=[database],
    settings=["report"],
    watches=lambda store: list(_warnings(store)),
    files=lambda home: [home.report],
)
def report(home: Home, store: Store, images: Images, settings: Settings) -> Tables:
    """`report/index.html`: static pages that open from disk, with no user's id in them."""
    site = ReportSite(home, store, images, settings.report)

    def read(names: Sequence[str], partition: str = "*") -> dict[str, pl.DataFrame]:
        return {name: store.read(_TABLES[name], partition) for name in names}

    everything = read([*_OVERVIEW, "forecasts", "product_matches"])
    overview = builder.overview(everything, list(_warnings(store)))
    for city in everything["cities"]["city"]:
        tables = read(_OF_A_CITY, city) | {"forecasts": everything["forecasts"].filter(city=city)}
        site.data(f"city.{city}", builder.city_content(tables, site.people))
    for catalog in overview["catalogs"]:
        matches = {"product_matches": everything["product_matches"].filter(catalog=catalog)}
        site.data(
            f"catalog.{catalog}",
            builder.catalog_content(read(_OF_A_CATALOG, catalog) | matches, site.products),
        )
    site.data(
        "seasons", {"rows": store.read(SEASONS).with_columns(pl.col(float).round(3)).to_dicts()}
    )
    site.data("land", {"cells": builder.land()})
    site.data("overview", overview)
    site.finish()
    return {}
