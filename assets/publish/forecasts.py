"""Forecasts, backtests and insights, over all cities."""

from datetime import date

import polars as pl

from assets.cities.events import events
from assets.cities.history import has_no_cities, stored_history
from assets.cities.trends import fits, trends
from assets.core.fingerprint import code_version
from assets.core.stage import Tables, last_asset
from geostyle.core.hashing import digest
from geostyle.core.series import SERIES
from geostyle.forecasts.backtests import CHEAP, backtest, summary
from geostyle.forecasts.driver import band_table, forecast_band, with_annual_events
from geostyle.forecasts.insights import movers, region_trends, seasons
from geostyle.settings import Settings
from geostyle.tables.events import CITY_EVENTS, EVENT_TRENDS
from geostyle.tables.forecasts import BACKTEST_ERRORS, BACKTESTS, FORECAST_HISTORY, FORECASTS
from geostyle.tables.inputs import CITIES
from geostyle.tables.insights import MOVERS, REGION_FITS, REGION_TRENDS, SEASONS
from geostyle.tables.trends import FITS, TRENDS
from geostyle.trends.fitting import fit_curves
from resources.progress import Reporter
from resources.storage.table_store import SHARED, Store

_WEEKS_BETWEEN_BACKTESTS = 4


def _running_week(store: Store, today: date) -> object:
    """The week under way, if any city has data in it: it counts in full once it is over."""
    latest = (
        store.receipt("trends", city).facts.get("last week", "")
        for city in store.partitions("trends")
    )
    last = max(map(str, latest), default="")
    return last if last and (today - date.fromisoformat(last)).days < 7 else None


@last_asset(
    "forecasts",
    {"scikitlearn", "statsmodels"},
    writes=[FORECASTS, FORECAST_HISTORY],
    deps=[trends, events],
    settings=["forecast.model"],
    watches=_running_week,
    idle=has_no_cities,
)
def forecasts(store: Store, settings: Settings, today: date) -> Tables:
    """Every trend's next 26 weeks, with a 90% interval. Each week's forecast is also kept."""
    history = stored_history(store)
    made = band_table(history, forecast_band(history, settings.forecast.model, today))
    if settings.forecast.model == "default":
        made = with_annual_events(made, store.read(CITY_EVENTS), store.read(EVENT_TRENDS))
    made = FORECAST_HISTORY.conform(made)
    current = made.select(*SERIES, now="made_from").unique()
    earlier = (
        store.read(FORECAST_HISTORY)
        .join(current, on=SERIES)
        .filter(pl.col("made_from") < pl.col("now"))
    )
    return {FORECASTS: made, FORECAST_HISTORY: pl.concat([earlier.drop("now"), made])}


@last_asset(
    "forecasts",
    {"numpy"},
    writes=[BACKTESTS, BACKTEST_ERRORS],
    deps=[trends],
    settings=["forecast.model"],
    idle=has_no_cities,
    preview=lambda store: {"errors": store.read(BACKTESTS)},
)
def backtests(store: Store, settings: Settings, reporter: Reporter) -> Tables:
    """Errors of the forecaster and the cheap baselines on past weeks, scored about monthly."""
    history = stored_history(store)
    models = list(dict.fromkeys(["default", settings.forecast.model, *CHEAP]))
    now = history.series.select(SERIES).with_columns(made_from=history.dates())
    errors = store.read(BACKTEST_ERRORS).join(now, on=SERIES, suffix="_now")
    age = (pl.col("made_from_now") - pl.col("made_from")).dt.total_days() // 7
    scope = digest(code_version(), models, now["city"].unique().sort().to_list())
    if (
        errors.filter(age > 0).is_empty()  # with no new week, it is the past that has changed
        or errors.filter(~age.is_between(0, _WEEKS_BETWEEN_BACKTESTS - 1)).height
        or store.receipt("backtests", SHARED).facts.get("scope") != scope
    ):
        errors = backtest(history, models)
        errors = errors.join(now, on=SERIES) if errors.height else errors
    reporter.facts["scope"] = scope
    return {BACKTESTS: summary(errors), BACKTEST_ERRORS: errors}


@last_asset(
    "trends",
    {"polars"},
    writes=[REGION_TRENDS, REGION_FITS],
    deps=[trends],
    settings=["fit"],
    idle=has_no_cities,
)
def regions(store: Store, settings: Settings) -> Tables:
    """Trends and curves of each continent and the world."""
    pooled = region_trends(store.read(TRENDS), store.read(CITIES))
    curves = fit_curves(pooled, settings.fit) if pooled.height else pooled
    return {
        REGION_TRENDS: pooled.rename({"city": "region"}),
        REGION_FITS: curves.rename({"city": "region"}),
    }


@last_asset(
    "trends",
    {"scipy"},
    writes=[MOVERS, SEASONS],
    deps=[trends, fits],
    watches=_running_week,
    idle=has_no_cities,
    preview=lambda store: {
        "significant": store.read(MOVERS).filter("significant").sort("p_value").head(20)
    },
)
def insights(store: Store, today: date) -> Tables:
    """Risers and fallers net of season, and each annual cycle's peak, spikiness and phase."""
    history = stored_history(store).without_partial_week(today)
    return {MOVERS: movers(history), SEASONS: seasons(store.read(FITS))}
