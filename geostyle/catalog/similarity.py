"""Items against each other in topic space: nearest neighbours, and the paper's evaluation (§3)."""

from typing import Any

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray

NEIGHBOURS = 10
PAIRS = 1000
"""With scores, the paper takes this many of the highest, and of the lowest above zero."""

_CELLS_AT_A_TIME = 2**24


def nearest(queries: FloatArray, items: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
    """Each query's most similar items and their cosines, a block of queries at a time."""
    import torch

    ours, theirs = (
        torch.nn.functional.normalize(torch.tensor(x).float()) for x in (queries, items)
    )
    blocks = ours.split(max(_CELLS_AT_A_TIME // len(items), 1))
    best = [(block @ theirs.T).topk(min(count, len(items))) for block in blocks]
    return torch.cat([b.indices for b in best]).numpy(), torch.cat([b.values for b in best]).numpy()


def similar_items(weights: FloatArray, items: pl.Series) -> pl.DataFrame:
    """Items that have no words in this model, and so all topics equally, are left out."""
    informed = np.ptp(weights, axis=1) > 1e-6
    weights, items = weights[informed], items.filter(informed)
    if len(items) < 2:
        return pl.DataFrame()
    index, cosine = nearest(weights, weights, NEIGHBOURS + 1)
    own = np.arange(len(items)).repeat(index.shape[1])
    rows = pl.DataFrame(
        {"item": items[own], "similar_item": items[index.ravel()], "similarity": cosine.ravel()}
    )
    rows = rows.filter(pl.col("item") != pl.col("similar_item"))
    return rows.with_columns(rank=pl.int_range(1, pl.len() + 1).over("item")).filter(
        pl.col("rank") <= NEIGHBOURS
    )


def top_and_bottom(pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs to score, with `top`."""
    score = pl.col("score")
    if pairs["score"].n_unique() > 2:
        pairs = pairs.filter(score != 0).sort("score", "item_a", "item_b")
        count = min(PAIRS, pairs.height // 2)
        low, high = pairs.head(count), pairs.tail(count)
        return pl.concat(
            [
                low.with_columns(top=False),
                high.filter(score > low["score"].max()).with_columns(top=True),
            ]
        )
    return pairs.with_columns(top=score > score.min())


def pair_distances(pairs: pl.DataFrame, weights: FloatArray, items: pl.Series) -> pl.DataFrame:
    known = items.to_frame("item").with_row_index()
    for side in ("a", "b"):
        pairs = pairs.join(
            known.rename({"index": side, "item": f"item_{side}"}),
            on=f"item_{side}",
            maintain_order="left",
        )
    pairs = top_and_bottom(pairs)
    a, b = (weights[pairs[side].to_numpy()].astype(float) for side in ("a", "b"))
    cosine = np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return pairs.with_columns(distance=np.linalg.norm(a - b, axis=1), cosine=cosine)


def evaluation(distances: pl.DataFrame) -> dict[str, Any] | None:
    """None unless there are pairs of both kinds."""
    from sklearn.metrics import roc_auc_score

    top, bottom = (distances.filter(top=kind)["distance"] for kind in (True, False))
    if not (len(top) and len(bottom)):
        return None
    skews = [skew if (skew := each.skew()) == skew else None for each in (top, bottom)]
    return {
        "top_pairs": len(top),
        "bottom_pairs": len(bottom),
        "distance_ratio": bottom.to_numpy().mean() / top.to_numpy().mean() if top.sum() else None,
        "top_skew": skews[0],
        "bottom_skew": skews[1],
        "auc": roc_auc_score(distances["top"], distances["cosine"]),
    }
