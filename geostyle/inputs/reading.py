"""What reading one input gives, and the steps that all kinds of input share."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from geostyle.core.gazetteer import Place
from geostyle.inputs.parsing.numbers import decimals, without_blanks
from geostyle.inputs.parsing.sheet import Sheet
from geostyle.tables.common import CORNERS
from geostyle.tables.inputs import REJECTED

URL = r"(?i)^https?://"

BOX_ALIASES = {
    "x1": ("xmin", "left"),
    "y1": ("ymin", "top"),
    "x2": ("xmax", "right"),
    "y2": ("ymax", "bottom"),
}
IMAGE_ALIASES = (
    *("image_path", "path", "file_path", "file", "file_name", "image_url", "url"),
    *("photo", "photo_url", "img", "picture"),
)


@dataclass(frozen=True)
class Reading:
    """The usable rows of one file, those left out, and the places that it names."""

    kind: str
    rows: pl.DataFrame
    rejected: pl.DataFrame = field(default_factory=REJECTED.empty)
    places: Iterable[Place] = ()


def split_rejected(frame: pl.DataFrame, item: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows whose `reason` is null, and the others as rows of `rejected`."""
    bad = frame["reason"].is_not_null()
    rejected = REJECTED.conform(frame.filter(bad).with_columns(item=item))
    return (frame.filter(~bad) if bad.any() else frame).drop("reason"), rejected


def with_reasons(frame: pl.DataFrame, column: str, reasons: Mapping[int, str]) -> pl.DataFrame:
    """Adds `reason`, for the rows whose key in `column` has one."""
    known = pl.col(column).replace_strict(reasons, default=None, return_dtype=pl.String)
    return frame.with_columns(reason=known if reasons else pl.lit(None, pl.String))


def image_folder(table: Path, home: Path) -> str:
    """What to put before a table's relative image paths, so that they lead there from the home.

    It is relative where it can be, so that a home can move. A linked table's images lie beside
    the file that the link leads to.
    """
    folder = table.resolve().parent if table.is_symlink() else table.parent
    return f"{(folder.relative_to(home) if folder.is_relative_to(home) else folder).as_posix()}/"


def image_files(sheet: Sheet) -> pl.Series:
    """Where each image is: where its cell says, unless a data set's archive has it."""
    return sheet.text("#file" if sheet.has("#file") else "image")


def image_paths(image: pl.Series, folder: str) -> pl.Series:
    """A URL or a path from the home for each cell. Windows' backslashes part folders anywhere."""
    path = pl.col("image").str.replace_all("\\", "/", literal=True).str.strip_prefix("./")
    absolute = r"^/" if os.name == "posix" else r"^(/|[A-Za-z]:)"
    return (
        image.to_frame("image")
        .select(
            pl.when(pl.col("image").str.contains(URL))
            .then("image")
            .when(path.str.contains(absolute))
            .then(path)
            .otherwise(folder + path)
        )
        .to_series()
    )


def boxes(sheet: Sheet) -> pl.DataFrame:
    """The four corners, all null for a row with no box, and `box_fault` for a row with a bad one."""
    if any(sheet.has(corner) for corner in CORNERS):
        sheet.need(*CORNERS)
    text = [without_blanks(sheet.text(corner)) for corner in CORNERS]
    given = pl.DataFrame(text).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    x1, y1, x2, y2 = map(pl.col, CORNERS)
    sound = (x2 > x1) & (y2 > y1) & (pl.max_horizontal(pl.col(CORNERS).abs()) < 1e6)
    return pl.DataFrame([decimals(corner) for corner in text]).with_columns(
        box_fault=pl.when(given & ~sound.fill_null(False))
        .then(pl.lit("its box is not four numbers with x1 < x2 and y1 < y2"))
        .when((x2 <= 1) & (y2 <= 1))
        .then(pl.lit("its box is in fractions of the image; give it in pixels"))
    )
