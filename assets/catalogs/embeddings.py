"""The SigLIP embeddings of a clothing catalog's products."""

import polars as pl

from assets.catalogs.products import has_no_images, visual_words
from assets.core.stage import catalog_asset
from assets.prepare.model_state import siglip_state
from geostyle.core.text import slug
from geostyle.settings import Settings
from geostyle.tables.catalog import PRODUCT_VECTORS, SEEN_IMAGES
from resources.inference.model_runner import Models, whole_images
from resources.storage.table_store import Store


def _is_not_clothing(catalog: str, store: Store, settings: Settings) -> bool:
    return catalog not in map(slug, settings.catalog.clothing) or has_no_images(catalog, store)


@catalog_asset(
    "catalog",
    {"pytorch"},
    writes=[PRODUCT_VECTORS],
    deps=[visual_words],
    watches=siglip_state,
    idle=_is_not_clothing,
)
def product_embeddings(catalog: str, store: Store, models: Models) -> pl.DataFrame:
    """The SigLIP embedding of each item's first image, in a catalog that is marked as clothing."""
    images = store.read(SEEN_IMAGES, catalog).unique("item", keep="first", maintain_order=True)
    failures = models.run(models.siglip, whole_images(images))
    return images.filter(~pl.col("content").is_in(list(failures))).with_columns(
        catalog=pl.lit(catalog)
    )
