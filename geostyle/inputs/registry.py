"""Which reader takes each file under `inputs/`."""

from pathlib import Path

import polars as pl

from geostyle.core.attributes import labelled_values
from geostyle.core.gazetteer import Gazetteer
from geostyle.core.text import slug
from geostyle.inputs.parsing.files import TABLE_SUFFIXES, is_packed, read_sheet, table_suffix
from geostyle.inputs.parsing.sheet import Aliases
from geostyle.inputs.readers.catalogs import (
    PAIR_COLUMNS,
    PRODUCT_COLUMNS,
    read_pairs,
    read_products,
)
from geostyle.inputs.readers.counts import COUNTS_COLUMNS, read_counts
from geostyle.inputs.readers.labels import label_columns, read_labels
from geostyle.inputs.readers.manifests import MANIFEST_COLUMNS, read_manifest
from geostyle.inputs.readers.metadata_pickle import metadata_sheet
from geostyle.inputs.readers.published import is_yfcc, with_streetstyle, yfcc_sheet
from geostyle.inputs.reading import Reading, image_folder
from geostyle.settings import Settings
from geostyle.tables.inputs import REJECTED


def is_table(path: Path) -> bool:
    """By its name alone, for files that lie among images."""
    named = path.name.lower().startswith(("yfcc", "products.", "pairs."))
    return named or table_suffix(path) in TABLE_SUFFIXES


def read_input(home: Path, source: str, gazetteer: Gazetteer, settings: Settings) -> Reading:
    """Raises `InputError` for a table that cannot be used. Other files are only rejected."""
    path, (_, kind, *inside) = home / source, source.split("/")
    folder, suffix = image_folder(path, home), table_suffix(path)
    if kind == "counts" and suffix in (".pkl", ".pickle"):
        return read_counts(metadata_sheet(path, source), gazetteer, settings.inputs)
    if kind == "photos" and is_yfcc(path):
        return read_manifest(yfcc_sheet(path, source), folder, gazetteer, settings.inputs)
    if kind == "catalogs":
        kind = next((k for k in ("products", "pairs") if path.name.lower().startswith(k)), "")
        if not kind or len(inside) < 2:
            return _passed_over(source, "a catalog is a folder with `products` and perhaps `pairs`")
    perhaps = suffix == ".txt" or (is_packed(path) and not suffix)
    if not (suffix in TABLE_SUFFIXES or perhaps):
        return _passed_over(source, "it is not CSV, TSV, Parquet, JSON Lines or a workbook")

    vocabulary = labelled_values(settings.vision)
    columns: Aliases = {
        "photos": MANIFEST_COLUMNS,
        "counts": COUNTS_COLUMNS,
        "labels": label_columns(vocabulary),
        "products": PRODUCT_COLUMNS,
        "pairs": PAIR_COLUMNS,
    }[kind]
    sheet = with_streetstyle(read_sheet(path, source, columns), home / folder)
    if perhaps and not any(sheet.has(name) for name in columns):
        return _passed_over(source, "it has none of a table's columns, so it is taken as a note")
    match kind:
        case "counts":
            return read_counts(sheet, gazetteer, settings.inputs)
        case "labels":
            return read_labels(sheet, folder, vocabulary)
        case "products":
            return read_products(sheet, slug(inside[0]), folder, settings.inputs)
        case "pairs":
            return read_pairs(sheet, slug(inside[0]))
    return read_manifest(sheet, folder, gazetteer, settings.inputs)


def _passed_over(source: str, reason: str) -> Reading:
    row = pl.DataFrame({"source": [source], "item": [source], "reason": [reason]})
    return Reading("rejected", pl.DataFrame(), REJECTED.conform(row))
