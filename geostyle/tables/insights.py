"""Tables over all cities."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.schema import COUNT, SHARE, Column, Table, View
from geostyle.tables.trends import FITS, TRENDS

_REGION = Column("region", pl.String, "A continent, or `World`.")

REGION_TRENDS = Table(
    "region_trends",
    "Trends of each continent and the world. Styles belong to one city, so they are not here.",
    (_REGION, *TRENDS.columns[1:8], Column("cities", pl.Int32, "How many have that week.")),
    key=("region", "attribute", "value", "week"),
)

REGION_FITS = Table(
    "region_fits",
    "The curve of each region's trend, as in `fits`.",
    (_REGION, *FITS.columns[1:]),
    key=("region", "attribute", "value"),
)

MOVERS = Table(
    "movers",
    "How each trend's last 13 weeks differ from the same weeks a year before.",
    (
        *c.SERIES_COLUMNS,
        Column("week", pl.Date, "The series' last week."),
        Column("share", pl.Float64, "The mean of the recent weeks.", bounds=SHARE),
        Column("change", pl.Float64, "That mean, less the earlier weeks'."),
        Column("direction", pl.String, "`rising` or `falling`."),
        Column("p_value", pl.Float64, "Of a paired, two-sided t-test.", bounds=SHARE),
        Column(
            "net_of_season", pl.Boolean, "False if it is too young, and set against last quarter."
        ),
        Column("significant", pl.Boolean, "Net of season, at a false discovery rate of 5%."),
    ),
    key=c.SERIES_KEY,
)

SEASONS = Table(
    "seasons",
    "The annual cycle of each trend that has a clear one.",
    (
        *c.SERIES_COLUMNS,
        Column(
            "peak_week", pl.Int32, "The ISO week in which the curve is highest.", bounds=(1, 53)
        ),
        Column("phase", pl.Float64, "The same, as an angle from 1 January, 0 to 2π.", bounds=COUNT),
        Column("amplitude", pl.Float64, "From the cycle's lowest share to its highest."),
        Column("spikiness", pl.Float64, "The fit's k."),
        Column("surge", pl.String, "`up` or `down`: which way the sharp end of the cycle points."),
        Column("period", pl.Float64, "In weeks."),
    ),
    key=c.SERIES_KEY,
)

PHASE_DIFFERENCES = View(
    "phase_differences",
    "How far apart two cities' seasons of one value are (GeoStyle Fig. 5).",
    (
        c.ATTRIBUTE,
        c.VALUE,
        Column("city_a", pl.String, "One city."),
        Column("city_b", pl.String, "Another; both orders are listed."),
        Column("radians", pl.Float64, "From 0 to π."),
        Column("weeks", pl.Float64, "From 0 to 26."),
    ),
    query="""
        SELECT attribute, value, a.city AS city_a, b.city AS city_b,
               abs(atan2(sin(a.phase - b.phase), cos(a.phase - b.phase))) AS radians,
               radians * 26 / pi() AS weeks
        FROM seasons a JOIN seasons b USING (attribute, value) WHERE a.city != b.city""",
)
