"""StreetStyle-27k and YFCC100M, in the forms in which they are published."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote_plus

import polars as pl

from geostyle.core.gazetteer import STREETSTYLE_CITIES
from geostyle.errors import InputError
from geostyle.inputs.parsing.files import READ_FAULTS, open_unpacked
from geostyle.inputs.parsing.sheet import LINE, Sheet

_YFCC_LINE = re.compile(rb"\d+(\t[^\t\n]*){22}((\t[^\t\n]*){2})?\r?\n?")
_YFCC_FIELDS = {  # by position in the 23-field form
    **{"user": 1, "taken_at": 3, "title": 6, "description": 7, "tags": 8},
    **{"longitude": 10, "latitude": 11, "image": 14, "video": 22},
}
_BLOCK_BYTES = 2**26


def has_archive(folder: Path) -> bool:
    """Whether StreetStyle's images lie unpacked in a folder, as `A/B/C/ABCxyz.jpg`."""
    return any(folder.glob("[0-9a-f]/?/?"))


def with_streetstyle(sheet: Sheet, folder: Path) -> Sheet:
    """If the table is StreetStyle's, adds each row's city, and its `#file` in an unpacked archive."""
    if not sheet.has("image", "city_id", "month_id"):
        return sheet
    names = {str(number): name for number, name in enumerate(STREETSTYLE_CITIES, 1)}
    cells = sheet.cells.with_columns(city=pl.col("city_id").replace_strict(names, default=None))
    if has_archive(folder):
        local = pl.col("image").str.replace(r"^.*/(([^/])([^/])([^/])[^/]*)$", "$2/$3/$4/$1")
        cells = cells.with_columns(local.alias("#file"))
    return replace(sheet, cells=cells)


def is_yfcc(path: Path) -> bool:
    try:
        with open_unpacked(path) as file:
            return bool(_YFCC_LINE.fullmatch(file.readline(2**20)))
    except READ_FAULTS:
        return False


def yfcc_sheet(path: Path, source: str) -> Sheet:
    """Its photos as a manifest. The files run to gigabytes, so they are read in blocks."""
    blocks = []
    try:
        with open_unpacked(path) as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                fields = pl.read_csv(
                    block, has_header=False, separator="\t", quote_char=None, infer_schema=False
                )
                extra = fields.width - 23  # a line number before the id, and a hash after it
                blocks.append(
                    fields.select(
                        pl.nth(at + extra).alias(name) for name, at in _YFCC_FIELDS.items()
                    )
                )
    except (*READ_FAULTS, pl.exceptions.PolarsError) as error:
        raise InputError(
            source, f"it cannot be read as YFCC100M ({str(error).splitlines()[0]})."
        ) from None
    text = pl.concat_str("title", "description", "tags", separator="+", ignore_nulls=True)
    caption = pl.when(text != "").then(text).map_elements(unquote_plus, pl.String)
    cells = pl.concat(blocks).with_row_index(LINE, 1).filter(pl.col("video").ne_missing("1"))
    return Sheet(
        source,
        cells.select(LINE, "image", "taken_at", "latitude", "longitude", "user", caption=caption),
    )
