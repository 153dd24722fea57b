"""Tables of what users supplied, once it is read."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.schema import COUNT, SHARE, Column, Table

CITIES = Table(
    "cities",
    "Each city or region that has data. Facts that are not known are null.",
    (
        c.CITY,
        Column("name", pl.String, "The name to show."),
        Column("latitude", pl.Float64, "Of the centre, in degrees.", True, (-90, 90)),
        Column("longitude", pl.Float64, "Of the centre, in degrees.", True, (-180, 180)),
        Column("timezone", pl.String, "An IANA time zone.", nullable=True),
        Column("continent", pl.String, "Such as `Europe`.", nullable=True),
        Column("country", pl.String, "An ISO 3166 code, such as `ES`.", nullable=True),
    ),
    key=("city",),
)

REJECTED = Table(
    "rejected",
    "Each photo, row or file that could not be used.",
    (
        c.SOURCE,
        Column("item", pl.String, "The image, line or file."),
        Column("reason", pl.String, "Why it was left out."),
        Column("city", pl.String, "The city's slug, where it is known.", nullable=True),
    ),
)

MANIFEST_ROWS = Table(
    "manifest_rows",
    "The dated and placed rows of a manifest or a photo folder.",
    (c.CITY, c.SOURCE, c.IMAGE, c.PATH, c.TAKEN_AT, c.USER, c.CAPTION, *c.OPTIONAL_BOX),
)

COUNT_ROWS = Table(
    "count_rows",
    "Weekly shares that entered as numbers.",
    (
        *c.SERIES_COLUMNS,
        c.WEEK,
        c.SOURCE,
        Column("n", pl.Int64, "The denominator, where it is known.", True, COUNT),
        Column("share", pl.Float64, "k / n, or the share given.", bounds=SHARE),
    ),
    key=(*c.SERIES_KEY, "week"),
)

LABEL_ROWS = Table(
    "label_rows",
    "Each label that a file gives.",
    (c.SOURCE, c.IMAGE, c.PATH, *c.OPTIONAL_BOX, c.ATTRIBUTE, c.VALUE),
)

SOURCES = Table(
    "sources",
    "What each input file holds for each city. A file with a problem keeps its last good pieces.",
    (
        c.SOURCE,
        Column("kind", pl.String, "What the piece holds: `photos`, `counts`, `rejected`, …"),
        Column("partition", pl.String, "The city or catalog that the piece feeds.", True),
        Column("piece", pl.String, "The hash under which the store keeps the rows."),
        Column("last", pl.Date, "The piece's latest date.", nullable=True),
        Column("version", pl.String, "A hash of the file's stamp and of how it was read."),
        Column("problem", pl.String, "Why the file cannot be read now.", nullable=True),
    ),
)

PLACES = Table("places", "The places that each file names.", (c.SOURCE, *CITIES.columns))

EXIF = Table(
    "exif",
    "When and where each photo in a plain folder was taken, so that it is opened once.",
    (
        c.PATH,
        c.STAMP,
        Column("taken_at", pl.String, "The EXIF time, with its zone if it has one.", True),
        Column("latitude", pl.Float64, "From the EXIF GPS tags.", nullable=True),
        Column("longitude", pl.Float64, "From the EXIF GPS tags.", nullable=True),
        Column("problem", pl.String, "Why the file could not be read.", nullable=True),
    ),
    key=("path",),
)
