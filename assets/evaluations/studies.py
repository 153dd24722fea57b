"""The papers' slower evaluations. No refresh runs them; each is a job of its own."""

import polars as pl

from assets.cities.events import events
from assets.cities.history import has_no_cities, stored_history
from assets.cities.trends import trends
from assets.core.stage import study_asset
from geostyle.events.retention import retention as event_retention
from geostyle.forecasts.backtests import ORIGINS, as_in_table_2, backtest, summary
from geostyle.forecasts.driver import FORECASTERS
from geostyle.settings import Settings
from geostyle.tables.events import CITY_EVENTS, EVENT_RETENTION
from geostyle.tables.forecasts import TABLE_2
from geostyle.tables.trends import TRENDS
from resources.progress import Reporter
from resources.storage.table_store import Store


@study_asset(
    "forecasts",
    {"statsmodels"},
    writes=[TABLE_2],
    deps=[trends],
    settings=["forecast.protocol"],
    idle=has_no_cities,
    preview=lambda store: {"errors": store.read(TABLE_2)},
)
def table2(store: Store, settings: Settings, reporter: Reporter) -> pl.DataFrame:
    """GeoStyle's Table 2 on your trends: every model's error a week and 26 weeks ahead."""
    history, paper = stored_history(store), settings.forecast.protocol == "paper"
    history, origins = (as_in_table_2(history), ORIGINS[:1]) if paper else (history, ORIGINS)
    models = reporter.track(FORECASTERS, "Backtesting", len(FORECASTERS))
    rows = [TABLE_2.empty()]
    for model in models if len(history.last) else ():
        errors = summary(backtest(history, [model], origins, intervals=False))
        rows.append(
            TABLE_2.conform(errors.with_columns(protocol=pl.lit(settings.forecast.protocol)))
        )
    return pl.concat(rows)


@study_asset(
    "events", {"numpy"}, writes=[EVENT_RETENTION], deps=[trends, events], settings=["events", "fit"]
)
def retention(store: Store, settings: Settings, reporter: Reporter) -> pl.DataFrame:
    """How often each event is found again when its city's people are resampled (Fig. 6, right)."""
    cities = store.read(CITY_EVENTS).partition_by("city")
    rows = [
        EVENT_RETENTION.conform(
            event_retention(store.read(TRENDS, found["city"][0]), found, settings)
        )
        for found in reporter.track(cities, "Resampling", len(cities))
    ]
    return pl.concat([EVENT_RETENTION.empty(), *rows])
