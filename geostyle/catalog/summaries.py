"""What each topic is about, how coherent it is, and whether it is rising."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from geostyle.catalog.topics import Corpus, TopicModel
from geostyle.core.arrays import FloatArray, IntArray

_TOP_WORDS, _TOP_ITEMS = 10, 12
_COHERENCE_SAMPLE = 3000
_CLEARLY = 2.5  # standard errors


def described(
    model: TopicModel,
    weights: FloatArray,
    corpus: Corpus,
    vocabulary: Mapping[str, Sequence[str]],
    items: pl.Series,
) -> pl.DataFrame:
    """The `topics` table's rows, less the catalog, the model and the sales."""
    likeliest = {language: _top(topics, _TOP_WORDS) for language, topics in model.topics.items()}
    main = next(iter(likeliest))
    names = [f"Topic {topic}" for topic in model.ids]
    best = _top(weights, _TOP_ITEMS)
    if "text" in corpus:
        text = corpus["text"]
        likeliest.setdefault("text", _top(text.T @ weights**2, _TOP_WORDS))
        usual = text.sum(axis=0) / text.shape[0] + 1e-9
        for index, rows in enumerate(_top(weights, 2 * _TOP_ITEMS)):
            own = text[rows].sum(axis=0) / len(rows)
            telling = own * np.log((own + 1e-9) / usual)
            chosen = [
                vocabulary["text"][w]
                for w in np.argsort(-telling, kind="stable")[:3]
                if telling[w] > 0
            ]
            names[index] = ", ".join(chosen) or names[index]

    def spelled(language: str) -> pl.Series:
        rows: Any = likeliest.get(language, [[]] * len(names))
        return pl.Series(
            [[vocabulary[language][w] for w in row] for row in rows], dtype=pl.List(pl.String)
        )

    return pl.DataFrame({"topic": model.ids, "name": names}).with_columns(
        words=spelled("text"),
        visual_words=spelled("image"),
        items=pl.Series([items[rows].to_list() for rows in best]),
        prevalence=weights.mean(axis=0, dtype=float),
        coherence=pl.Series(coherence(likeliest[main], corpus[main])).fill_nan(None),
    )


def _top(scores: FloatArray, count: int) -> IntArray:
    """The best rows of each column, (columns, count)."""
    return np.argsort(-scores, axis=0, kind="stable")[:count].T


def coherence(top_words: IntArray, words: csr_array) -> FloatArray:
    """gensim's NPMI of each row of word indices, with a whole document as the window."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    used = np.unique(top_words)
    sample = words[:: words.shape[0] // _COHERENCE_SAMPLE + 1][:, used].toarray()
    texts = [["item", *map(str, used[row > 0])] for row in sample]
    dictionary = Dictionary(texts)
    topics = [[str(word) for word in row if str(word) in dictionary.token2id] for row in top_words]
    scored = np.array([len(topic) > 1 for topic in topics])
    result = np.full(len(topics), np.nan)
    if scored.any():
        sound = [topic for topic in topics if len(topic) > 1]
        options = {"coherence": "c_npmi", "window_size": len(used) + 1, "processes": 1}
        measure = CoherenceModel(topics=sound, texts=texts, dictionary=dictionary, **options)
        result[scored] = measure.get_coherence_per_topic()
    return result


def rising(
    weights: FloatArray, items: pl.Series, products: pl.DataFrame, dated: pl.DataFrame
) -> pl.DataFrame:
    """`sales_share`, `change` and `rising` of each topic; null where the catalog cannot tell.

    `products` has each item's total `sales`, and `dated` its `sales` by `date`.
    """

    def by_item(rows: pl.DataFrame) -> FloatArray:
        totals = rows.group_by("item").agg(pl.col("sales").sum())
        aligned = items.to_frame("item").join(totals, on="item", how="left", maintain_order="left")
        return aligned["sales"].fill_null(0).clip(0).to_numpy()

    def gain(later: FloatArray, earlier: FloatArray) -> tuple[FloatArray, FloatArray]:
        shift = later / later.sum() - earlier / earlier.sum()
        change = shift @ weights
        return change, change > _CLEARLY * np.sqrt(shift**2 @ (weights - weights.mean(axis=0)) ** 2)

    columns: dict[str, Any] = dict.fromkeys(("sales_share", "change", "rising"))
    if (sales := by_item(products)).any():
        columns |= {
            "sales_share": sales @ weights / sales.sum(),
            "rising": gain(sales, np.ones(len(sales)))[1],
        }
    if dated.height:
        late = pl.col("date") > pl.col("date").unique().sort().gather(
            (pl.col("date").n_unique() - 1) // 2
        )
        later, earlier = by_item(dated.filter(late)), by_item(dated.filter(~late))
        if later.any() and earlier.any():
            columns["change"], columns["rising"] = gain(later, earlier)
    return pl.DataFrame({"row": np.arange(weights.shape[1])}).with_columns(**columns).drop("row")
