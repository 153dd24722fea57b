"""The three topic models of a catalog: on images, on text, and on both (§2.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from geostyle.catalog.polylda import Priors, document_topics, fit_topics
from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.matching import matched_ids
from geostyle.errors import MissingExtraError
from geostyle.settings import CatalogSettings

LANGUAGES = {"image": ("image",), "text": ("text",), "multimodal": ("image", "text")}

_PRIORS = {"image": Priors(0.1), "text": Priors(2.0), "multimodal": Priors(2.0)}
_PASSES = 30
_ITEMS_A_TOPIC = 4
_SAME_TOPIC = 0.5  # 1 − the correlation of two topics' weights over the items

Corpus = Mapping[str, csr_array]
"""For each language that the catalog has, its 0/1 matrix of (items, words)."""


@dataclass(frozen=True)
class TopicModel:
    """For each language: what each word counts, (words,), and the topics, (words, topics)."""

    ids: IntArray
    emphasis: Mapping[str, FloatArray]
    topics: Mapping[str, FloatArray]

    def weights(self, corpus: Corpus, device: str = "cpu") -> FloatArray:
        """Each item's topics, (items, topics). One with no words gets them all equally."""
        return document_topics(_weighted(corpus, self.emphasis), list(self.topics.values()), device)


def fit_model(
    name: str, corpus: Corpus, settings: CatalogSettings, device: str = "cpu"
) -> TopicModel:
    own = {language: corpus[language] for language in LANGUAGES[name] if language in corpus}
    count = min(settings.topics, max(next(iter(own.values())).shape[0] // _ITEMS_A_TOPIC, 2))
    emphasis: dict[str, FloatArray] = {
        language: np.ones(words.shape[1], np.float32) for language, words in own.items()
    }
    if settings.engine == "gensim" and name != "multimodal":
        topics = [_gensim_topics(own[name], count, settings.seed)]
    else:
        if name != "image" and settings.weigh_words:
            emphasis = {
                language: _emphasis(language, words, settings) for language, words in own.items()
            }
        priors = _PRIORS[name if settings.weigh_words else "image"]
        topics = fit_topics(_weighted(own, emphasis), count, priors, _PASSES, settings.seed, device)
    return TopicModel(np.arange(count), emphasis, dict(zip(own, topics, strict=True)))


def with_kept_ids(
    model: TopicModel, weights: FloatArray, before: FloatArray, ids: Sequence[int], issued: int
) -> TopicModel:
    """A topic takes the id of the old topic whose items it has. Weights are (items, topics)."""
    new, old = (each - each.mean(axis=0) for each in (weights, before))
    new, old = (each / (np.linalg.norm(each, axis=0) + 1e-12) for each in (new, old))
    return replace(model, ids=matched_ids(1 - new.T @ old, _SAME_TOPIC, ids, issued + 1))


def _emphasis(language: str, words: csr_array, settings: CatalogSettings) -> FloatArray:
    """An item has hundreds of visual words and a few of text, so each language gets a set total.

    Text words that many items share, such as colours and materials, carry style across kinds of
    product, so they count more than a product's own name.
    """
    items = words.sum(axis=0)
    weight = np.sqrt(items) if language == "text" else np.ones(len(items))
    total = settings.text_weight if language == "text" else settings.image_weight
    having = max(int(np.count_nonzero(np.diff(words.indptr))), 1)
    return (weight * total * having / max(float(weight @ items), 1e-9)).astype(np.float32)


def _weighted(corpus: Corpus, emphasis: Mapping[str, FloatArray]) -> list[csr_array]:
    return [corpus[language] @ diags_array(weight) for language, weight in emphasis.items()]


def _gensim_topics(words: csr_array, count: int, seed: int) -> FloatArray:
    try:
        from gensim.matutils import Sparse2Corpus
        from gensim.models import LdaModel
    except ImportError:
        raise MissingExtraError('engine = "gensim"', "gensim") from None

    documents = list(Sparse2Corpus(words, documents_columns=False))
    names = {index: str(index) for index in range(words.shape[1])}
    model = LdaModel(documents, count, names, passes=20, eval_every=None, random_state=seed)
    return model.state.get_lambda().T.astype(np.float32)
