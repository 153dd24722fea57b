"""Tables of weekly series and their curves."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.schema import COUNT, SHARE, Column, Table

TRENDS = Table(
    "trends",
    "The share of people with each value, by city and week. A style is attribute `style`.",
    (
        c.CITY,
        c.WEEK,
        c.ATTRIBUTE,
        c.VALUE,
        Column("n", pl.Int64, "People that week; null where only a share was given.", True, COUNT),
        Column("share", pl.Float64, "The mean probability, or k / n.", bounds=SHARE),
        Column("low", pl.Float64, "The lower end of the 95% Wilson interval.", True, SHARE),
        Column("high", pl.Float64, "The upper end of the 95% Wilson interval.", True, SHARE),
        Column("capped_n", pl.Float64, "`n` with each user's weight capped.", True, COUNT),
        Column("capped_share", pl.Float64, "`share` with each user's weight capped.", False, SHARE),
    ),
    key=(*c.SERIES_KEY, "week"),
)

FITS = Table(
    "fits",
    "The curve of each trend: (1 − r)(m_lin·t + c_lin) + r·m_cyc·exp(k·sin(omega·t + phi) − k).",
    (
        *c.SERIES_COLUMNS,
        Column("r", pl.Float64, "½ for a curve with a cycle, 0 for a line.", bounds=SHARE),
        Column("m_cyc", pl.Float64, "The cycle's amplitude; negative for a downward surge."),
        Column("k", pl.Float64, "The cycle's spikiness.", bounds=COUNT),
        Column("omega", pl.Float64, "The cycle's frequency, in radians a week.", bounds=COUNT),
        Column("phi", pl.Float64, "The cycle's phase, from 0 to 2π.", bounds=COUNT),
        Column("m_lin", pl.Float64, "The line's slope."),
        Column("c_lin", pl.Float64, "The line's intercept."),
        Column("origin", pl.Date, "The week where t = 0: the series' first."),
        Column("weeks", pl.Int32, "How many weeks were observed.", bounds=COUNT),
        Column("rmse", pl.Float64, "The root mean square of the residuals.", bounds=COUNT),
    ),
    key=c.SERIES_KEY,
)
