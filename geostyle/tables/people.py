"""Tables with a row for each photo or person."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.inputs import MANIFEST_ROWS
from geostyle.tables.schema import SHARE, Column, Table, View

CONTENT = Column("content", pl.Int64, "A hash of the image's bytes.")
KEY = Column("key", pl.Int64, "A hash of the image's bytes and the crop: the embedding's key.")
CROP_CORNERS = tuple(f"crop_{name}" for name in c.CORNERS)
CROP = tuple(
    Column(name, pl.Float64, "A side of the crop that models see.") for name in CROP_CORNERS
)

PHOTOS = Table(
    "photos",
    "A city's manifest rows whose image is at hand.",
    (*MANIFEST_ROWS.columns, c.STAMP, CONTENT),
)

BOXES = Table(
    "boxes",
    "People to embed.",
    (*c.PERSON_COLUMNS, c.SOURCE, c.PATH, c.TAKEN_AT, c.USER, c.CAPTION, *c.BOX, *CROP, KEY),
    key=c.PERSON_KEY,
)

EMBEDDED = Table(
    "embedded", "People who have an embedding, in the order of `boxes`.", BOXES.columns
)

SCORES = Table(
    "scores",
    "Each person's probability of every value of one kind, row for row with `embedded`.",
    (
        *c.PERSON_COLUMNS,
        KEY,
        Column("kind", pl.String, "`attribute`, `style` or `phrase`."),
        Column("scorer", pl.String, "A hash of the model that gave the probabilities."),
        Column("probabilities", pl.List(pl.Float32), "In the order of `scored_values`."),
    ),
)

SCORED_VALUES = Table(
    "scored_values",
    "The values that a city's photos are scored on, and how far to trust their shares.",
    (
        *c.SERIES_COLUMNS,
        Column("kind", pl.String, "`attribute`, `style` or `phrase`."),
        Column("position", pl.Int32, "The value's place among those of its kind, from 0."),
        Column("calibrated", pl.Boolean, "Whether your own labels calibrated it."),
        Column("measure", pl.String, "`share`, or `index` for a phrase with no labels."),
    ),
    key=("city", "kind", "position"),
)

PEOPLE = View(
    "people",
    "Each person who counts in the trends.",
    (*c.PERSON_COLUMNS, c.TAKEN_AT, *c.BOX),
    query="SELECT city, image, person, taken_at, x1, y1, x2, y2 FROM {embedded}",
)


def _probabilities(name: str, kind: str) -> View:
    return View(
        name,
        f"Each person's probability of each {kind} value.",
        (
            *c.PERSON_COLUMNS,
            c.ATTRIBUTE,
            c.VALUE,
            Column("probability", pl.Float64, "From 0 to 1.", bounds=SHARE),
        ),
        query=f"""
            SELECT city, image, person, attribute, value,
                   probabilities[position + 1]::DOUBLE AS probability
            FROM {{scores}} AS s JOIN {{scored_values}} AS v USING (city, kind)
            WHERE kind = '{kind}'""",
    )


PERSON_ATTRIBUTES = _probabilities("person_attributes", "attribute")
PERSON_STYLES = _probabilities("person_styles", "style")
PERSON_PHRASES = _probabilities("person_phrases", "phrase")

STYLES = Table(
    "styles",
    "Each city's styles. A style's trend has the attribute `style`.",
    (
        c.CITY,
        Column("value", pl.String, "The style's id, unique across cities."),
        Column("name", pl.String, "The attributes that set it apart, in words."),
        Column("share", pl.Float64, "Its part of all the city's people.", bounds=SHARE),
    ),
    key=("city", "value"),
)
