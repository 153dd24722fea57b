"""Tables of events."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.schema import COUNT, SHARE, Column, Table

EVENT = Column("event", pl.String, "The event's id, from its city and first week.")

CITY_EVENTS = Table(
    "city_events",
    "A city's events, before they are ranked against other cities'.",
    (
        EVENT,
        c.CITY,
        Column("weeks", pl.List(pl.Date), "The Monday of each of its weeks, in every year."),
        Column("annual", pl.Boolean, "Whether it recurred about a year apart."),
        Column("saliency", pl.Float64, "log10 of the reciprocal of its p-value or cost."),
        Column("keywords", pl.List(pl.String), "Caption terms that stand out, best first."),
        Column("attribute", pl.String, "The attribute of the trend with the most evidence."),
        Column("value", pl.String, "The value of that trend."),
        Column("peak", pl.Date, "The week with the most evidence."),
        Column("weather_like", pl.Boolean, "Whether it looks like a cold snap or a warm spell."),
        Column("holidays", pl.List(pl.String), "Public holidays in its weeks: candidate causes."),
        Column("next_expected", pl.Date, "For an annual event, its next week.", nullable=True),
        Column("style", pl.String, "Its signature style, a `value` of `styles`.", nullable=True),
    ),
    key=("event",),
)

EVENTS = Table(
    "events",
    "One row for each happening: weeks in which a city dressed unlike itself.",
    (
        EVENT,
        Column("rank", pl.Int32, "1 is the most salient, over all cities."),
        *CITY_EVENTS.columns[1:],
        Column("link", pl.String, "Shared by what happened in several cities at once.", True),
        Column(
            "retention", pl.Float64, "Under resampling; the `retention` job fills it.", True, SHARE
        ),
        Column("first_seen", pl.Date, "The day of the refresh that first found it."),
    ),
    key=("rank",),
)

EVENT_TRENDS = Table(
    "event_trends",
    "The trends that rose in each event, in order of evidence.",
    (
        EVENT,
        Column("position", pl.Int32, "1 is the trend with the most evidence."),
        c.ATTRIBUTE,
        c.VALUE,
        Column("lift", pl.Float64, "`share` / `expected`.", bounds=COUNT),
        Column("share", pl.Float64, "The share in the trend's strongest week.", bounds=SHARE),
        Column("expected", pl.Float64, "The baseline in that week.", bounds=SHARE),
        Column("evidence", pl.Float64, "−log10 p, summed over the event's weeks.", bounds=COUNT),
    ),
    key=("event", "position"),
)

EVENT_PHOTOS = Table(
    "event_photos",
    "The people who best show each event.",
    (EVENT, Column("position", pl.Int32, "1 is the best."), *c.PERSON_COLUMNS),
    key=("event", "position"),
)

EVENT_RETENTION = Table(
    "event_retention",
    "How often each event is found again in resampled data. The `retention` job fills it.",
    (
        EVENT,
        c.CITY,
        Column("retention", pl.Float64, "The part of resamples that hold it.", bounds=SHARE),
        Column("resamples", pl.Int32, "How many were drawn."),
    ),
    key=("event",),
)
