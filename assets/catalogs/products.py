"""A catalog's products, and their visual and text words."""

import polars as pl

from assets.core.stage import Tables, catalog_asset
from assets.prepare.ingest import ingest
from geostyle.catalog.documents import text_words as words_of
from geostyle.inputs.merging import check_loss
from geostyle.inputs.reading import split_rejected, with_reasons
from geostyle.tables.catalog import (
    ITEM_WORDS,
    PRODUCT_IMAGES,
    PRODUCT_ROWS,
    PRODUCT_SALES,
    PRODUCTS,
    SEEN_IMAGES,
)
from geostyle.tables.inputs import REJECTED
from resources.images.image_store import Images
from resources.inference.model_runner import Models, whole_images
from resources.storage.source_index import Sources
from resources.storage.table_store import Store


def _inputs(catalog: str, sources: Sources, images: Images) -> object:
    paths = sources.read(PRODUCT_ROWS, "products", catalog, ["path"])["path"].drop_nulls()
    return sources.state("products", catalog), images.state(paths, "products", catalog)


@catalog_asset(
    "inputs",
    {"polars"},
    writes=[PRODUCTS, PRODUCT_IMAGES, PRODUCT_SALES, REJECTED],
    after=[ingest],
    settings=["downloads"],
    watches=_inputs,
)
def products(
    catalog: str, sources: Sources, images: Images, store: Store, allow_removals: bool
) -> Tables:
    """The catalog's items, and those of their images that are at hand."""
    sources.check_readable("products", catalog)
    rows = sources.read(PRODUCT_ROWS, "products", catalog)
    before = store.read(PRODUCT_IMAGES, catalog)
    pictures = rows.drop_nulls("path").unique(["item", "path"], maintain_order=True)
    pictures, missing = images.identified(pictures, before)
    # A row that only adds an image repeats its item's sales.
    sales = rows.unique(["item", "date", "sales"], maintain_order=True)
    totals = sales.group_by("item").agg(
        sales=pl.when(pl.col("sales").count() > 0).then(pl.col("sales").sum())
    )
    items = rows.group_by("catalog", "item").agg(
        pl.col("title", "image").drop_nulls().first(),
        pl.col("text").drop_nulls().unique(maintain_order=True).str.join(" "),
        pl.col("date").min(),
    )
    if not allow_removals:
        for what, old, new in (
            ("items", store.read(PRODUCTS, catalog), items),
            ("pictured items", before, pictures),
        ):
            old_items = old["item"].n_unique()
            check_loss(catalog, what, old_items - new["item"].n_unique(), old_items)
    amount = pl.col("sales").fill_null(0 if rows["sales"].count() else 1)
    return {
        PRODUCTS: items.join(totals, on="item"),
        PRODUCT_IMAGES: pictures,
        PRODUCT_SALES: sales.drop_nulls("date").group_by("item", "date").agg(amount.sum()),
        REJECTED: missing,
    }


def has_no_images(catalog: str, store: Store) -> bool:
    return not store.receipt("products", catalog).rows.get(PRODUCT_IMAGES.name)


@catalog_asset(
    "catalog",
    {"pytorch"},
    writes=[SEEN_IMAGES, REJECTED],
    deps=[products],
    settings=["catalog.layers"],
    watches=lambda settings, weights: weights.state(settings.catalog.model),
    idle=has_no_images,
)
def visual_words(catalog: str, store: Store, models: Models) -> Tables:
    """Each product image's ResNet activations, from which any threshold makes visual words."""
    images = store.read(PRODUCT_IMAGES, catalog)
    failures = models.run(models.activations, whole_images(images))
    seen, rejected = split_rejected(with_reasons(images, "content", failures), pl.col("image"))
    return {SEEN_IMAGES: seen, REJECTED: rejected}


@catalog_asset("catalog", {"polars"}, writes=[ITEM_WORDS], deps=[products])
def text_words(catalog: str, store: Store) -> pl.DataFrame:
    """The words of each item's title and attributes, without stop words."""
    items = store.read(PRODUCTS, catalog)
    return items.select("item", words=words_of(items["text"]))
