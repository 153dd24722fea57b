"""Columns that many tables share."""

from dataclasses import replace

import polars as pl

from geostyle.tables.schema import Column

TIME = pl.Datetime("us")

CITY = Column("city", pl.String, "The city's slug.")
WEEK = Column("week", pl.Date, "The week's Monday, in the city's local time.")
ATTRIBUTE = Column("attribute", pl.String, "What is measured, such as `major_color`.")
VALUE = Column("value", pl.String, "One value of the attribute, such as `Yellow`.")
SERIES_COLUMNS = (CITY, ATTRIBUTE, VALUE)
SERIES_KEY = ("city", "attribute", "value")

SOURCE = Column("source", pl.String, "The input file or folder, from the home folder.")
IMAGE = Column("image", pl.String, "The image, as the manifest gave it.")
PATH = Column("path", pl.String, "A URL, or where the image lies, from the home folder.")
STAMP = Column("stamp", pl.Int64, "A hash of the file's size and times.")
PERSON = Column("person", pl.Int32, "Which person of the image, from 0.")
PERSON_COLUMNS = (CITY, IMAGE, PERSON)
PERSON_KEY = ("city", "image", "person")
TAKEN_AT = Column("taken_at", TIME, "When the photo was taken, in the city's local time.")
USER = Column("user", pl.String, "Who uploaded the photo.", nullable=True)
CAPTION = Column("caption", pl.String, "The photo's caption or tags.", nullable=True)

CORNERS = ("x1", "y1", "x2", "y2")
BOX = tuple(
    Column(name, pl.Float64, f"The {side} of the person's box, in pixels of the upright image.")
    for name, side in zip(CORNERS, ("left", "top", "right", "bottom"), strict=True)
)
OPTIONAL_BOX = tuple(replace(column, nullable=True) for column in BOX)
