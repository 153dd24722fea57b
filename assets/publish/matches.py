"""Where the two papers meet: products that match what is rising on the street."""

import numpy as np
import polars as pl

from assets.catalogs.embeddings import product_embeddings
from assets.cities.styles import styles
from assets.core.stage import last_asset
from assets.prepare.model_state import siglip_state
from assets.publish.forecasts import insights
from geostyle.catalog.similarity import nearest
from geostyle.core.series import SERIES
from geostyle.tables.catalog import PRODUCT_MATCHES, PRODUCT_VECTORS
from geostyle.tables.insights import MOVERS
from geostyle.tables.people import STYLES
from resources.inference.model_runner import Models
from resources.storage.table_store import Store

_MATCHES = 10


@last_asset(
    "catalog",
    {"pytorch"},
    writes=[PRODUCT_MATCHES],
    deps=[product_embeddings, insights, styles],
    watches=siglip_state,
    idle=lambda store: not any(store.folder(PRODUCT_VECTORS).glob("*.parquet")),
)
def product_matches(store: Store, models: Models) -> pl.DataFrame:
    """For each rising style and phrase, the products whose images best match its words.

    A city too young to tell its season from a rise counts any rise.
    """
    rising = store.read(MOVERS).filter(
        pl.col("attribute").is_in(["style", "phrase"]),
        pl.col("significant") | ~pl.col("net_of_season"),
        direction="rising",
    )
    rising = rising.join(store.read(STYLES), on=["city", "value"], how="left")
    texts = rising.select(pl.coalesce("name", "value").str.replace(r" \(\d+\)$", "")).to_series()
    matches = [PRODUCT_MATCHES.empty()]
    for products in store.read(PRODUCT_VECTORS).partition_by("catalog") if rising.height else ():
        queries = models.embed_texts([f"a product photo of {text.lower()}" for text in texts])
        chunks = (
            models.embeddings.vectors(part["content"].to_numpy()) for part in products.iter_slices()
        )
        whole = np.vstack([chunk[:, : queries.shape[1]].astype(np.float32) for chunk in chunks])
        index, cosine = nearest(queries, whole, _MATCHES)
        rows = rising.select(SERIES)[np.arange(len(index)).repeat(index.shape[1])].hstack(
            products[index.ravel()]
        )
        rank = np.tile(np.arange(1, index.shape[1] + 1), len(index))
        matches.append(
            PRODUCT_MATCHES.conform(rows.with_columns(rank=rank, similarity=cosine.ravel()))
        )
    return pl.concat(matches)
