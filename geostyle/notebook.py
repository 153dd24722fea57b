"""GeoStyle in a notebook: a home's tables and plots, and the methods on any frame of counts.

A frame is Polars' or pandas', with the columns of a counts table, long or wide.
"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from geostyle.core.gazetteer import Gazetteer
from geostyle.core.location import connect, home_folder
from geostyle.core.series import Panel
from geostyle.core.text import slug
from geostyle.errors import GeoStyleError
from geostyle.events.detection import city_events
from geostyle.events.ranking import ranked_events
from geostyle.forecasts.driver import FORECASTERS, band_table, forecast_band
from geostyle.forecasts.history import History
from geostyle.inputs.parsing.files import frame_sheet
from geostyle.inputs.readers.counts import COUNTS_COLUMNS, read_counts
from geostyle.settings import Settings
from geostyle.tables import PUBLIC
from geostyle.tables.events import EVENTS
from geostyle.tables.forecasts import FORECASTS
from geostyle.tables.inputs import CITIES
from geostyle.trends.curve import CurveParams, seasonal_curve
from geostyle.trends.fitting import fit_curves

if TYPE_CHECKING:
    from altair import LayerChart


class Results:
    """A home's database. Each call opens it anew, so it sees the latest refresh."""

    def __init__(self, home: str | Path | None = None) -> None:
        self.home = home_folder(home)

    def query(self, sql: str, *parameters: object) -> pl.DataFrame:
        with connect(self.home) as connection:
            return connection.sql(sql, params=parameters).pl()

    def table(self, name: str) -> pl.DataFrame:
        if name not in (names := [table.name for table in PUBLIC]):
            raise GeoStyleError(f"There is no table {name}. The tables are: {', '.join(names)}.")
        return self.query(f"FROM {name}")

    def plot(self, city: str, attribute: str, value: str) -> LayerChart:
        """An Altair chart of the weeks with their intervals, the curve and the forecast."""
        import altair as alt

        trend, fitted, ahead = (
            self.query(
                f"FROM {name} WHERE city = ? AND attribute = ? AND value = ?",
                slug(city),
                attribute,
                value,
            )
            for name in ("trends", "fits", "forecasts")
        )
        if fitted.is_empty():
            raise GeoStyleError(f"{city} has no trend {attribute} = {value}.")
        weeks = (trend["week"] - fitted["origin"][0]).dt.total_days().to_numpy() / 7
        curve = np.clip(seasonal_curve(CurveParams.of(fitted), weeks)[0], 0, 1)
        past, future = (
            alt.Chart(rows).encode(x="week:T") for rows in (trend.with_columns(curve=curve), ahead)
        )
        share = alt.Y("share:Q", title="share", scale=alt.Scale(zero=False))
        bands = [
            each.mark_area(opacity=0.2).encode(alt.Y("low:Q", title="share"), y2="high:Q")
            for each in (past, future)
        ]
        lines = [
            past.mark_line().encode(alt.Y("curve:Q", title="share")),
            future.mark_line(strokeDash=[5, 4]).encode(share),
        ]
        title = f"{attribute} = {value} in {city}"
        return alt.layer(*bands, past.mark_circle().encode(share), *lines, title=title, width=700)  # type: ignore[return-value]


def _read(frame: Any, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    sheet = frame_sheet(pl.DataFrame(frame), "the frame", COUNTS_COLUMNS)
    reading = read_counts(sheet, Gazetteer(settings.places), settings.inputs)
    if reading.rows.is_empty():
        raise GeoStyleError("The frame has no counts.")
    return reading.rows, CITIES.conform(pl.DataFrame(list(reading.places))).unique("city")


def fit(frame: Any, settings: Settings | None = None) -> pl.DataFrame:
    """The rows of `fits`."""
    settings = settings or Settings()
    return fit_curves(_read(frame, settings)[0], settings.fit)


def forecast(frame: Any, model: str = "default") -> pl.DataFrame:
    """The rows of `forecasts`."""
    if model not in FORECASTERS:
        raise GeoStyleError(f"There is no model {model}. The models are: {', '.join(FORECASTERS)}.")
    trends, cities = _read(frame, Settings())
    history = History.from_panel(Panel.from_trends(trends), cities)
    return FORECASTS.conform(band_table(history, forecast_band(history, model, date.today())))


def find_events(frame: Any, settings: Settings | None = None) -> pl.DataFrame:
    """The rows of `events`."""
    settings = settings or Settings()
    trends, cities = _read(frame, settings)
    country = dict(cities.select("city", "country").rows())
    found = [
        city_events(own, settings, country[own["city"][0]]).events
        for own in trends.partition_by("city")
    ]
    return EVENTS.conform(ranked_events(pl.concat(found), cities, EVENTS.empty(), date.today()))
