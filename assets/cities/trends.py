"""A city's weekly trends and their curves."""

from collections.abc import Iterator

import polars as pl

from assets.cities.attributes import attributes, phrases
from assets.cities.counts import counts
from assets.cities.people import embeddings
from assets.cities.styles import styles
from assets.core.stage import Tables, city_asset
from geostyle.core.gazetteer import Place
from geostyle.core.series import SERIES
from geostyle.errors import GeoStyleError
from geostyle.inputs.readers.counts import one_spelling
from geostyle.settings import Settings
from geostyle.tables.inputs import CITIES, COUNT_ROWS
from geostyle.tables.people import EMBEDDED
from geostyle.tables.trends import FITS, TRENDS
from geostyle.trends.fitting import fit_curves
from geostyle.trends.health import fall_in_volume, poor_fits, thin_weeks
from geostyle.trends.weekly import count_trends, photo_trends
from resources.progress import Reporter
from resources.storage.scores import all_scores
from resources.storage.table_store import Store


def weeks_are_not_thin(city: Place, store: Store) -> str | None:
    """At most half of the city's last 26 weeks have under 30 people."""
    return thin_weeks(store.read(TRENDS, city.city, columns=["week", "n"]))


def volume_holds_up(city: Place, store: Store) -> str | None:
    """The last complete week has at least half the people of the usual week before it."""
    return fall_in_volume(store.read(TRENDS, city.city, columns=["week", "n"]))


@city_asset(
    "trends",
    {"duckdb"},
    writes=[TRENDS, CITIES],
    deps=[counts, embeddings, attributes, styles, phrases],
    settings=["trends"],
    checks=[weeks_are_not_thin, volume_holds_up],
)
def trends(city: Place, store: Store, settings: Settings, reporter: Reporter) -> Tables:
    """The share of people with each value in each week, from photos and from counts."""
    counted = store.read(COUNT_ROWS, city.city)
    parts = [TRENDS.conform(count_trends(counted))]
    parts += [TRENDS.conform(rows) for rows in _from_photos(city, store, settings, counted)]
    rows = pl.concat(parts)
    reporter.facts["last week"] = str(rows["week"].max() or "")
    return {TRENDS: rows, CITIES: pl.DataFrame([city] * bool(rows.height))}


def _from_photos(
    city: Place, store: Store, settings: Settings, counted: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    values, probabilities = all_scores(store, city.city)
    if values.height:
        people = store.read(EMBEDDED, city.city, columns=["taken_at", "user"])
        both = one_spelling(counted).join(values, on=SERIES, how="semi")
        for row in both.head(1).iter_rows(named=True):
            raise GeoStyleError(
                f"{row['source']} gives {row['attribute']} = {row['value']} for {city.name}, whose "
                "photos measure it too. Remove those rows or the photos, or rename the city or "
                "the attribute in the counts."
            )
        yield photo_trends(people, probabilities, values, settings.trends.user_cap)


def curves_fit(city: Place, store: Store) -> str | None:
    """At most a fifth of the city's curves miss by over 0.1 and three times the sampling error."""
    return poor_fits(store.read(FITS, city.city), store.read(TRENDS, city.city))


def has_no_trends(city: Place, store: Store) -> bool:
    return not store.receipt("trends", city.city).rows.get(TRENDS.name)


@city_asset(
    "trends",
    {"numpy", "scipy"},
    writes=[FITS],
    deps=[trends],
    settings=["fit"],
    idle=has_no_trends,
    checks=[curves_fit],
)
def fits(city: Place, store: Store, settings: Settings) -> pl.DataFrame:
    """The linear plus cyclical curve of every weekly trend."""
    return fit_curves(store.read(TRENDS, city.city), settings.fit)
