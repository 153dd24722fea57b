"""Items as documents of visual words (§2.1) and of text words (§2.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from geostyle.core.arrays import BoolArray, FloatArray
from geostyle.core.text import words
from geostyle.settings import CatalogSettings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE = 1 / 3
"""A layer is dense if, over a sample, more than this part of its channels exceed t1."""

_MOST_WORDS = 50_000


def _layers(activations: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
    """For each layer of `Activations`' rows: the channels' peaks, and what 1/20 of the grid reaches."""
    count = int(activations[0, 0])
    channels = activations[0, 1 : 1 + count].astype(int)
    parts = np.split(activations[:, 1 + count :], np.cumsum(channels.repeat(2))[:-1], axis=1)
    return list(zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Thresholds:
    """t1 of each layer, and whether the second threshold applies to it."""

    t1: Sequence[float]
    dense: Sequence[bool]

    @classmethod
    def of(cls, sample: FloatArray, settings: CatalogSettings) -> "Thresholds":
        """Layers differ about threefold in scale, so unless t1 is given each gets its own."""
        peaks = [peak for peak, _ in _layers(sample)]
        t1 = [settings.t1 or float(np.quantile(peak, 1 - settings.active)) for peak in peaks]
        dense = [bool((peak > t).mean() > DENSE) for peak, t in zip(peaks, t1, strict=True)]
        return cls(t1, [each and settings.second_threshold for each in dense])

    def active(self, activations: FloatArray) -> BoolArray:
        """Which visual words each image has, (images, channels of all layers)."""
        layers = zip(_layers(activations), self.t1, self.dense, strict=True)
        return np.hstack([(spread if dense else peak) > t for (peak, spread), t, dense in layers])


def visual_vocabulary(activations: FloatArray, layers: Sequence[int]) -> list[str]:
    widths = [peak.shape[1] for peak, _ in _layers(activations)]
    return [
        f"{layer}:{c}" for layer, width in zip(layers, widths, strict=True) for c in range(width)
    ]


def text_words(text: pl.Series) -> pl.Series:
    """Each text's distinct words, less English stop words and bare numbers."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    word = pl.element()
    # These stop words describe products.
    stop = sorted(
        ENGLISH_STOP_WORDS - {"top", "bottom", "side", "back", "front", "full", "thin", "thick"}
    )
    telling = (word.str.len_chars() > 1) & word.str.contains(r"\p{L}") & ~word.is_in(stop)
    split = words(pl.first().fill_null("")).str.split(" ")
    return text.to_frame().select(split.list.filter(telling).list.unique().list.sort()).to_series()


def text_vocabulary(documents: pl.Series) -> list[str]:
    """A word that one item alone has links it to nothing, unless the catalog is tiny."""
    counts = documents.explode().drop_nulls().rename("word").value_counts()
    counts = counts.filter(pl.col("count") >= 1 + (len(documents) > 100))
    return sorted(counts.sort("count", "word", descending=True)["word"].head(_MOST_WORDS))


def text_matrix(documents: pl.Series, vocabulary: Sequence[str]) -> "csr_array":
    """0/1, (items, words)."""
    from scipy.sparse import csr_array

    known = pl.DataFrame({"word": vocabulary}, {"word": pl.String}).with_row_index("column")
    cells = documents.to_frame("word").with_row_index("row").explode("word").join(known, on="word")
    places = (cells["row"].to_numpy(), cells["column"].to_numpy())
    return csr_array((np.ones(cells.height, np.float32), places), (len(documents), len(vocabulary)))
