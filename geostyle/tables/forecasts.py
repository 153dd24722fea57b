"""Tables of forecasts and their errors."""

import polars as pl

from geostyle.tables import common as c
from geostyle.tables.schema import COUNT, SHARE, Column, Table

FORECASTS = Table(
    "forecasts",
    "The chosen model's forecast for the 26 weeks after each series' last.",
    (
        *c.SERIES_COLUMNS,
        c.WEEK,
        Column("share", pl.Float64, "The expected share.", bounds=SHARE),
        Column("low", pl.Float64, "The lower end of the 90% interval.", bounds=SHARE),
        Column("high", pl.Float64, "The upper end of the 90% interval.", bounds=SHARE),
    ),
    key=(*c.SERIES_KEY, "week"),
)

FORECAST_HISTORY = Table(
    "forecast_history",
    "Every week's forecast, as it was made.",
    (*FORECASTS.columns, Column("made_from", pl.Date, "The series' last week of data then.")),
    key=(*c.SERIES_KEY, "made_from", "week"),
)

BACKTESTS = Table(
    "backtests",
    "Each model's errors on past weeks that it had not seen.",
    (
        Column("model", pl.String, "The forecaster."),
        Column("kind", pl.String, "`attribute` or `style`."),
        Column("horizon", pl.Int32, "Errors are over this many weeks after the origin."),
        Column("mae", pl.Float64, "The mean absolute error.", bounds=COUNT),
        Column(
            "mape",
            pl.Float64,
            "The same, in % of the share or of one person if that is more.",
            True,
            COUNT,
        ),
        Column("coverage", pl.Float64, "The part of weeks in the 90% interval.", True, SHARE),
        Column("series", pl.Int32, "How many series were scored."),
    ),
    key=("model", "kind", "horizon"),
)

BACKTEST_ERRORS = Table(
    "backtest_errors",
    "The errors behind `backtests`, for each series.",
    (
        *c.SERIES_COLUMNS,
        *(column for column in BACKTESTS.columns if column.name not in ("kind", "series")),
        Column("weeks", pl.Int32, "How many weeks were scored."),
        Column("made_from", pl.Date, "The series' last week of data when it was scored."),
    ),
    key=(*c.SERIES_KEY, "model", "horizon"),
)

TABLE_2 = Table(
    "table2",
    "The backtest of every model. The `table2` job fills it; it has no intervals.",
    (*BACKTESTS.columns, Column("protocol", pl.String, "`rolling` or `paper`.")),
    key=("kind", "horizon", "model"),
)
