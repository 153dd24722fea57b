"""Tables of product catalogs."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.people import CONTENT
from geostyle.tables.schema import COUNT, SHARE, Column, Table

CATALOG = Column("catalog", pl.String, "The slug of the catalog's folder.")
MODEL = Column("model", pl.String, "`image`, `text` or `multimodal`.")
ITEM = Column("item", pl.String, "The item's id.")
TOPIC = Column("topic", pl.Int32, "The topic's id within the catalog and model.")
_WORDS = pl.List(pl.String)
_FACTS = (
    Column("title", pl.String, "The item's title.", nullable=True),
    Column("text", pl.String, "All of its columns of text.", nullable=True),
    Column("date", pl.Date, "When it was added, or the row's sales were made.", nullable=True),
    Column("sales", pl.Float64, "Its sales, in any unit.", nullable=True),
)

PRODUCT_ROWS = Table(
    "product_rows",
    "The rows of a products file.",
    (
        *(CATALOG, c.SOURCE, ITEM),
        Column("image", pl.String, "The image, as the file gave it.", nullable=True),
        Column("path", pl.String, "A URL, or where the image lies, from the home.", nullable=True),
        *_FACTS,
    ),
)

PAIR_ROWS = Table(
    "pair_rows",
    "The rows of a pairs file.",
    (
        CATALOG,
        Column("item_a", pl.String, "One item."),
        Column("item_b", pl.String, "Another."),
        Column("score", pl.Float64, "1 or 0, or any number that is higher for alike items."),
    ),
)

PRODUCTS = Table(
    "products",
    "Each catalog item.",
    (CATALOG, ITEM, *_FACTS, Column("image", pl.String, "Its first image.", nullable=True)),
    key=("catalog", "item"),
)

PRODUCT_IMAGES = Table(
    "product_images",
    "Each item's images that are at hand.",
    (CATALOG, c.SOURCE, ITEM, c.IMAGE, c.PATH, c.STAMP, CONTENT),
)

PRODUCT_SALES = Table(
    "product_sales",
    "Each item's dated sales; an item with a date and no sales counts once.",
    (ITEM, Column("date", pl.Date, "The day."), Column("sales", pl.Float64, "In any unit.")),
    key=("item", "date"),
)

SEEN_IMAGES = Table(
    "seen_images", "Product images whose activations are cached.", (ITEM, c.PATH, CONTENT)
)

ITEM_WORDS = Table(
    "item_words",
    "Each item's text words.",
    (ITEM, Column("words", _WORDS, "In order.")),
    key=("item",),
)

TOPIC_WORDS = Table(
    "topic_words",
    "A catalog's topic models, a row for each word. They are kept until they are refitted.",
    (
        MODEL,
        Column("language", pl.String, "`image` or `text`."),
        Column("word", pl.String, "A text word, or `layer:channel`."),
        Column("emphasis", pl.Float32, "What the word counts in a document."),
        Column("weights", pl.List(pl.Float32), "Its Dirichlet parameter in each topic."),
    ),
)

TOPIC_FITS = Table(
    "topic_fits",
    "How each of a catalog's topic models was fitted.",
    (
        MODEL,
        Column("topics", pl.List(pl.Int32), "The topics' ids, in the order of their weights."),
        Column("issued", pl.Int32, "The highest id that any topic has had."),
        Column("items", pl.Int64, "How many items the catalog had."),
        Column("recipe", pl.String, "A hash of the settings that shaped it."),
        Column("t1", pl.List(pl.Float64), "The threshold of each layer."),
        Column("dense", pl.List(pl.Boolean), "Whether the second threshold applies to it."),
    ),
    key=("model",),
)

ITEM_TOPICS = Table(
    "item_topics",
    "Each catalog item's weight on each style topic.",
    (CATALOG, MODEL, ITEM, TOPIC, Column("weight", pl.Float64, "They sum to 1.", bounds=SHARE)),
    key=("catalog", "model", "item", "topic"),
)

TOPICS = Table(
    "topics",
    "Each style topic of each catalog and model.",
    (
        *(CATALOG, MODEL, TOPIC),
        Column("name", pl.String, "The text words that set its items apart."),
        Column("words", _WORDS, "Its ten likeliest text words, or those of its items."),
        Column("visual_words", _WORDS, "Its ten likeliest visual words, as `layer:channel`."),
        Column("items", _WORDS, "The twelve items with the most weight on it."),
        Column("prevalence", pl.Float64, "Its mean weight over the items.", bounds=SHARE),
        Column("coherence", pl.Float64, "NPMI of its top words, from −1 to 1.", nullable=True),
        Column("sales_share", pl.Float64, "Its part of all sales.", nullable=True),
        Column(
            "change",
            pl.Float64,
            "Its share of the later half of dated sales, less the earlier.",
            True,
        ),
        Column(
            "rising",
            pl.Boolean,
            "Whether it clearly gains, or with no dates outsells its size.",
            True,
        ),
    ),
    key=("catalog", "model", "topic"),
)

SIMILAR_ITEMS = Table(
    "similar_items",
    "Each item's ten nearest, by the cosine of their topic weights.",
    (
        *(CATALOG, MODEL, ITEM),
        Column("rank", pl.Int32, "1 is the nearest."),
        Column("similar_item", pl.String, "Its id."),
        Column("similarity", pl.Float64, "The cosine."),
    ),
    key=("catalog", "model", "item", "rank"),
)

TOPIC_EVALUATION = Table(
    "topic_evaluation",
    "How far each model sets unlike pairs apart against alike ones, by Euclidean distance.",
    (
        *(CATALOG, MODEL),
        Column("top_pairs", pl.Int64, "How many alike pairs were scored."),
        Column("bottom_pairs", pl.Int64, "How many unlike ones."),
        Column(
            "distance_ratio", pl.Float64, "The bottom pairs' mean distance over the top's.", True
        ),
        Column("top_skew", pl.Float64, "Of the top pairs' distances.", nullable=True),
        Column("bottom_skew", pl.Float64, "Of the bottom pairs' distances.", nullable=True),
        Column("auc", pl.Float64, "Of the cosine of topic weights.", bounds=SHARE),
    ),
    key=("catalog", "model"),
)

PAIR_DISTANCES = Table(
    "pair_distances",
    "The two distributions behind `topic_evaluation`.",
    (
        *(CATALOG, MODEL, *PAIR_ROWS.columns[1:3]),
        Column("top", pl.Boolean, "Whether it is an alike pair."),
        Column("distance", pl.Float64, "Euclidean, between topic weights.", bounds=COUNT),
        Column("cosine", pl.Float64, "Between topic weights."),
    ),
)

PRODUCT_VECTORS = Table(
    "product_vectors",
    "The products of clothing catalogs that have a SigLIP embedding.",
    (CATALOG, ITEM, CONTENT),
)

PRODUCT_MATCHES = Table(
    "product_matches",
    "The products of clothing catalogs that best match each city's rising styles and phrases.",
    (
        *c.SERIES_COLUMNS,
        CATALOG,
        Column("rank", pl.Int32, "1 is the best match."),
        ITEM,
        Column("similarity", pl.Float64, "The cosine in SigLIP's embedding."),
    ),
    key=(*c.SERIES_KEY, "catalog", "rank"),
)
