"""Manifests: tables that say when and where each photo was taken."""

import numpy as np
import polars as pl

from geostyle.core.gazetteer import Gazetteer, Place
from geostyle.inputs.parsing.dates import local_times, moments
from geostyle.inputs.parsing.numbers import decimals, without_blanks
from geostyle.inputs.parsing.sheet import LINE, Sheet
from geostyle.inputs.reading import (
    BOX_ALIASES,
    IMAGE_ALIASES,
    Reading,
    boxes,
    image_files,
    image_paths,
    split_rejected,
)
from geostyle.settings import InputSettings
from geostyle.tables.inputs import MANIFEST_ROWS

MAX_CAPTION = 20_000
"""Characters. Instagram allows 2,200."""

MANIFEST_COLUMNS = {
    "image": IMAGE_ALIASES,
    "taken_at": (
        *("date_taken", "taken", "date_time_original", "datetime", "timestamp"),
        *("created_time", "created_at", "date", "time"),
    ),
    "city": ("town", "place", "location"),
    "latitude": ("lat",),
    "longitude": ("lng", "lon", "long"),
    "user": ("user_id", "username", "uploader", "owner", "author"),
    "caption": ("text", "description", "tags", "hashtags", "title"),
    **BOX_ALIASES,
}


def read_manifest(
    sheet: Sheet, folder: str, gazetteer: Gazetteer, settings: InputSettings
) -> Reading:
    """Each row with its city and local time. `folder` goes before relative image paths."""
    sheet.need("image", "taken_at")
    if not sheet.has("latitude", "longitude"):
        sheet.need("city", otherwise=", or give `latitude` and `longitude`")
    written = moments(sheet, "taken_at", settings.date_order)
    dated = without_blanks(sheet.text("taken_at")).is_not_null()
    if written["clock"].null_count() == written.height and dated.sum() > 1:
        problem = "is no date, nor is any other in the column. Write dates as 2024-05-31."
        sheet.refuse(dated, lambda row: f"taken_at `{row['taken_at']}` {problem}")
    places, index, placed = _places(sheet, gazetteer, settings.city_radius_km)
    zones = pl.Series([place.timezone for place in places], dtype=pl.String)
    frame = boxes(sheet).with_columns(
        sheet.cells[LINE],
        sheet.text("image"),
        sheet.text("caption"),
        user=without_blanks(sheet.text("user")),
        source=pl.lit(sheet.source),
        path=image_paths(image_files(sheet), folder),
        city=pl.Series([place.city for place in places], dtype=pl.String).gather(index),
        taken_at=local_times(written, zones.gather(index)),
    )
    reason = (
        pl.when(pl.col("image").is_null())
        .then(pl.lit("the row names no image"))
        .when(~dated)
        .then(pl.lit("undated: it has no date"))
        .when(pl.col("taken_at").is_null())
        .then(pl.lit("undated: its date cannot be read"))
        .when(pl.col("city").is_null() & placed)
        .then(pl.lit(f"far from any city: none is within {settings.city_radius_km:g} km"))
        .when(pl.col("city").is_null())
        .then(pl.lit("it has neither a city nor sound coordinates"))
        .when(pl.col("caption").str.len_chars() > MAX_CAPTION)
        .then(pl.lit(f"its caption is over {MAX_CAPTION:,} characters long"))
        .otherwise("box_fault")
    )
    item = pl.coalesce("image", pl.format("line {}", LINE))
    rows, rejected = split_rejected(frame.with_columns(reason=reason), item)
    used = [places[i] for i in index.drop_nulls().unique().sort()]
    return Reading("photos", MANIFEST_ROWS.conform(rows), rejected, used)


def _places(
    sheet: Sheet, gazetteer: Gazetteer, radius_km: float
) -> tuple[list[Place], pl.Series, pl.Series]:
    """Places, each row's index into them, and whether the row has sound coordinates."""
    names = without_blanks(sheet.text("city"))
    named = gazetteer.named(names.drop_nulls().unique().sort().to_list(), regions=False)
    places = list(named.values())
    index = names.cast(pl.Enum(list(named))).to_physical().cast(pl.Int64)
    if not (index.has_nulls() and sheet.has("latitude", "longitude")):
        return places, index, index.is_not_null()
    north, east = decimals(sheet.text("latitude")), decimals(sheet.text("longitude"))
    # Cameras and scrapers write 0, 0 for a position that they do not know.
    sound = (north.abs() <= 90) & (east.abs() <= 180) & ((north != 0) | (east != 0))
    # Looking up cells of 0.01°, about 1 km, costs far less than looking up every row.
    cell = ((north * 100 + 9000).round() * 40_000 + (east * 100 + 18_000).round()).set(
        ~sound.fill_null(False), None
    )
    cell = cell.cast(pl.Int64)
    cells = cell.drop_nulls().unique()
    row, column = np.divmod(cells.to_numpy(), 40_000)
    major, nearest = gazetteer.nearest(row / 100 - 90, column / 100 - 180, radius_km)
    found = pl.Series(nearest + len(places)).set(pl.Series(nearest < 0), None)
    by_position = cell.replace_strict(cells, found, default=None, return_dtype=pl.Int64)
    return places + major, index.fill_null(by_position), cell.is_not_null()
