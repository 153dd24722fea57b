"""Tables of the models that look at people, and of how well they do."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.people import CONTENT, CROP, KEY
from geostyle.tables.schema import COUNT, SHARE, Column, Table

_NUMBERS = pl.List(pl.Float32)

LABELS = Table(
    "labels",
    "Each label whose image is at hand, with the crop that it is for.",
    (c.SOURCE, c.IMAGE, c.PATH, c.STAMP, CONTENT, *CROP, KEY, c.ATTRIBUTE, c.VALUE),
    key=("key", "attribute"),
)

BACKBONES = Table(
    "backbones",
    "The network that the heads stand on, where that is not SigLIP as published.",
    (
        Column("model", pl.String, "Its Hugging Face name or folder."),
        Column("weights", pl.String, "The hash of its fine-tuned weights.", nullable=True),
    ),
)

HEADS = Table(
    "heads",
    "The attribute model, a row for each value.",
    (
        c.ATTRIBUTE,
        c.VALUE,
        Column("examples", pl.Int64, "Labels that its head was trained on.", bounds=COUNT),
        Column("prompt", _NUMBERS, "The prompts' weights on SigLIP's views, then their bias."),
        Column("head", _NUMBERS, "The trained weights, then their bias.", nullable=True),
        Column("curve", _NUMBERS, "The isotonic curve's raw, then calibrated, knots.", True),
    ),
)

ATTRIBUTE_QUALITY = Table(
    "attribute_quality",
    "How each attribute or phrase that you labelled does on labels held out from its training.",
    (
        c.ATTRIBUTE,
        Column("labels", pl.Int64, "The labels that it was scored on."),
        Column("calibration", pl.String, "`isotonic`, or `temperature` where labels are few."),
        Column("accuracy", pl.Float64, "How often the likeliest value is right.", bounds=SHARE),
        Column("calibration_error", pl.Float64, "Expected, in ten bins.", bounds=SHARE),
        Column("share_error", pl.Float64, "Mean |mean probability − true share|.", bounds=SHARE),
        Column("response", pl.Float64, "The part of a true change in share that a trend shows."),
    ),
    key=("attribute",),
)

ATTRIBUTE_CONFUSION = Table(
    "attribute_confusion",
    "Held-out labels against the model's likeliest value.",
    (
        c.ATTRIBUTE,
        Column("value", pl.String, "The label."),
        Column("predicted", pl.String, "The likeliest value."),
        Column("people", pl.Int64, "How many.", bounds=COUNT),
    ),
    key=("attribute", "value", "predicted"),
)

DETECTIONS = Table(
    "detections",
    "What became of the photos that went to the detector.",
    (
        c.CITY,
        Column("outcome", pl.String, "`kept`, `too small`, `cut off` or `photo with nobody`."),
        Column("count", pl.Int64, "People, or photos with nobody.", bounds=COUNT),
    ),
    key=("city", "outcome"),
)

EXEMPLARS = Table(
    "exemplars",
    "The people who best show each style and phrase, to judge it by.",
    (
        *c.SERIES_COLUMNS,
        Column("position", pl.Int32, "1 is the best."),
        c.IMAGE,
        c.PERSON,
        Column("probability", pl.Float64, "The person's probability of it.", bounds=SHARE),
    ),
    key=(*c.SERIES_KEY, "position"),
)

STYLE_MODELS = Table(
    "style_models",
    "A city's Gaussian mixture, a row for each style. It is kept until it is refitted.",
    (
        c.CITY,
        Column("style", pl.Int32, "The style's number in its city."),
        Column("name", pl.String, "The attributes that set it apart, in words."),
        Column("weight", pl.Float64, "Its mixing weight.", bounds=SHARE),
        Column("mean", _NUMBERS, "Of the style features."),
        Column("variance", _NUMBERS, "Of the style features."),
        Column("people", pl.Int64, "How many people the city had when it was fitted."),
        Column("most", pl.Int32, "The most styles that the settings then allowed."),
        Column("issued", pl.Int32, "The highest number that any style of the city has had."),
    ),
    key=("city", "style"),
)
