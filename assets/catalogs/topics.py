"""A catalog's style topics, their evaluation, and its similar items."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from assets.catalogs.products import products, text_words, visual_words
from assets.core.stage import Tables, catalog_asset
from assets.prepare.ingest import ingest
from geostyle.catalog import similarity
from geostyle.core.arrays import FloatArray
from geostyle.core.hashing import digest
from geostyle.settings import Settings
from geostyle.tables import catalog as t
from resources.inference.model_registry import Weights
from resources.inference.model_runner import Models
from resources.progress import Reporter
from resources.storage.source_index import Sources
from resources.storage.table_store import Store


def _recipe(settings: Settings, weights: Weights) -> str:
    shaping = settings.catalog.model_dump(exclude={"clothing"})
    return digest(shaping, weights.state(settings.catalog.model))


def _has_no_products(catalog: str, store: Store) -> bool:
    return not store.receipt("products", catalog).rows.get(t.PRODUCTS.name)


@catalog_asset(
    "catalog",
    {"pytorch", "gensim"},
    writes=[t.TOPICS, t.ITEM_TOPICS, t.TOPIC_FITS, t.TOPIC_WORDS],
    deps=[products, visual_words, text_words],
    watches=_recipe,
    idle=_has_no_products,
    refits=True,
    preview=lambda catalog, store: {
        "topics": store.read(
            t.TOPICS, catalog, columns=["model", "topic", "name", "prevalence", "coherence"]
        )
    },
)
def topics(
    catalog: str,
    store: Store,
    settings: Settings,
    models: Models,
    weights: Weights,
    reporter: Reporter,
    refit: bool,
) -> Tables:
    """Image, text and multimodal topics. New items are folded in until the catalog has doubled."""
    from geostyle.catalog.summaries import described, rising
    from geostyle.catalog.topics import LANGUAGES, fit_model, with_kept_ids
    from geostyle.vision.devices import select_hardware
    from resources.storage.topic_models import Documents, stored_models, words_table

    documents, fits = Documents(store, models, catalog), store.read(t.TOPIC_FITS, catalog)
    items, lexicon = documents.items, documents.lexicon(settings.catalog)
    if not lexicon.vocabulary:
        return {}
    device = select_hardware(settings.compute.device).device
    recipe = digest(_recipe(settings, weights), list(lexicon.vocabulary))
    due = (
        fits.is_empty()
        or refit
        or fits["recipe"][0] != recipe
        or len(items) >= 2 * fits["items"][0]
    )
    if not due:
        fitted, lexicon = stored_models(fits, store.read(t.TOPIC_WORDS, catalog))
    corpus = documents.corpus(lexicon)
    if due:
        names = [name for name, languages in LANGUAGES.items() if set(languages) & set(corpus)]
        fitted = {name: fit_model(name, corpus, settings.catalog, device) for name in names}
        issued = dict(fits.select("model", "issued").rows())
        for name, old_items, old, ids in _stored_weights(store, catalog):
            if name in fitted and (kept := items.is_in(old_items.implode())).any():
                new = fitted[name].weights(corpus, device)[kept.to_numpy()]
                old = old[old_items.is_in(items.implode()).to_numpy()]
                fitted[name] = with_kept_ids(fitted[name], new, old, ids, issued[name])
        shared = {"items": len(items), "recipe": recipe, **vars(lexicon.thresholds)}
        fits = pl.DataFrame(
            {
                "model": name,
                "topics": m.ids.tolist(),
                "issued": max(issued.get(name, 0), m.ids.max()),
                **shared,
            }
            for name, m in fitted.items()
        )
    reporter.facts["models"] = "fitted" if due else "kept"

    summaries, rows = [], []
    sales = (store.read(t.PRODUCTS, catalog), store.read(t.PRODUCT_SALES, catalog))
    for name, model in fitted.items():
        own, labels = (
            model.weights(corpus, device),
            {"catalog": pl.lit(catalog), "model": pl.lit(name)},
        )
        summary = described(model, own, corpus, lexicon.vocabulary, items).hstack(
            rising(own, items, *sales)
        )
        summaries.append(t.TOPICS.conform(summary.with_columns(**labels)))
        cells = {
            "item": items[np.arange(len(items)).repeat(len(model.ids))],
            "topic": np.tile(model.ids, len(items)),
        }
        rows.append(pl.DataFrame(cells).with_columns(**labels, weight=own.ravel()))
    return {
        t.TOPICS: pl.concat(summaries),
        t.ITEM_TOPICS: pl.concat(rows),
        t.TOPIC_FITS: fits,
        t.TOPIC_WORDS: words_table(fitted, lexicon),
    }


def _stored_weights(
    store: Store, catalog: str
) -> Iterator[tuple[str, pl.Series, FloatArray, list[int]]]:
    """Each model's name, items, weights (items, topics) and topic ids."""
    for rows in store.read(t.ITEM_TOPICS, catalog).partition_by("model"):
        ids = rows["topic"].unique().sort().to_list()
        weights = rows["weight"].to_numpy().reshape(-1, len(ids))
        yield rows["model"][0], rows["item"].gather_every(len(ids)), weights, ids


@catalog_asset(
    "catalog",
    {"scikitlearn"},
    writes=[t.TOPIC_EVALUATION, t.PAIR_DISTANCES],
    deps=[topics],
    after=[ingest],
    watches=lambda catalog, sources: sources.state("pairs", catalog),
    idle=_has_no_products,
    preview=lambda catalog, store: {"evaluation": store.read(t.TOPIC_EVALUATION, catalog)},
)
def topic_evaluation(catalog: str, store: Store, sources: Sources) -> Tables:
    """How far each model sets the catalog's unlike pairs apart, against its alike ones."""
    pairs, scores, distances = (
        sources.read(t.PAIR_ROWS, "pairs", catalog),
        [],
        [t.PAIR_DISTANCES.empty()],
    )
    for name, items, weights, _ in _stored_weights(store, catalog) if pairs.height else ():
        own = similarity.pair_distances(pairs, weights, items)
        if score := similarity.evaluation(own):
            scores.append({"catalog": catalog, "model": name, **score})
            distances.append(t.PAIR_DISTANCES.conform(own.with_columns(model=pl.lit(name))))
    return {t.TOPIC_EVALUATION: pl.DataFrame(scores), t.PAIR_DISTANCES: pl.concat(distances)}


@catalog_asset(
    "catalog", {"pytorch"}, writes=[t.SIMILAR_ITEMS], deps=[topics], idle=_has_no_products
)
def similar_items(catalog: str, store: Store) -> pl.DataFrame:
    """Each item's ten nearest in each model."""
    found = [
        similarity.similar_items(weights, items).with_columns(
            catalog=pl.lit(catalog), model=pl.lit(name)
        )
        for name, items, weights, _ in _stored_weights(store, catalog)
        if np.ptp(weights, axis=1).any()
    ]
    return pl.concat(
        [t.SIMILAR_ITEMS.empty(), *(t.SIMILAR_ITEMS.conform(f) for f in found if f.width > 2)]
    )
