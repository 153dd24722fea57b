"""Deleting what is cached for inputs that are gone."""

from typing import NamedTuple

import numpy as np
import polars as pl

from geostyle.inputs.reading import URL
from geostyle.tables.catalog import PRODUCT_IMAGES, PRODUCT_ROWS
from geostyle.tables.inputs import LABEL_ROWS, MANIFEST_ROWS
from geostyle.tables.people import BOXES, PHOTOS
from geostyle.tables.vision import BACKBONES, LABELS
from resources.workspace import Workspace


class Pruned(NamedTuple):
    results: int
    downloads: int


def prune(workspace: Workspace) -> Pruned:
    """Keeps whatever the stored tables use, so a city that the guard holds back loses nothing.

    Another model's results for photos that are still there stay too, since they cost days.
    """
    store = workspace.store
    with store.lock("refresh"):
        uses = [
            (BOXES, "key"),
            (LABELS, "key"),
            (PHOTOS, "content"),
            (LABELS, "content"),
            (PRODUCT_IMAGES, "content"),
        ]
        keys = np.concatenate([store.read(t, columns=[c]).to_series().to_numpy() for t, c in uses])
        names = [path.stem for path in (store.root / "cache").glob("*.sqlite")]
        results = sum(
            store.cache(name).keep(keys) for name in names if not name.startswith("texts")
        )

        index = workspace.sources.index
        paths = [store.read(table, columns=["path"]) for table in (PHOTOS, LABELS, PRODUCT_IMAGES)]
        for kind, table in (
            ("photos", MANIFEST_ROWS),
            ("labels", LABEL_ROWS),
            ("products", PRODUCT_ROWS),
        ):
            paths.append(store.read_pieces(table, index.filter(kind=kind)["piece"], ["path"]))
        urls = pl.concat(paths).filter(pl.col("path").str.contains(URL))["path"].unique()
        wanted = {workspace.images.file(url).name for url in urls}
        gone = [path for path in workspace.images.downloads.glob("*/*") if path.stem not in wanted]
        in_use = set(store.read(BACKBONES)["weights"])
        unused = [p for p in (store.root / "models").glob("*.safetensors") if p.stem not in in_use]
        for path in (*gone, *unused):
            path.unlink()
    return Pruned(results, len(gone))
