"""Each city's events."""

from functools import cache

from assets.cities.people import embeddings
from assets.cities.trends import has_no_trends, trends
from assets.core.stage import Tables, city_asset
from geostyle.core.arrays import FloatArray
from geostyle.core.gazetteer import Place
from geostyle.events.detection import city_events
from geostyle.events.reasons import Crowd
from geostyle.settings import Settings
from geostyle.tables.events import CITY_EVENTS, EVENT_PHOTOS, EVENT_TRENDS
from geostyle.tables.people import EMBEDDED, SCORED_VALUES
from geostyle.tables.trends import TRENDS
from resources.storage.scores import all_scores
from resources.storage.table_store import Store

_SHOWN = ["weeks", "attribute", "value", "saliency", "keywords", "annual", "weather_like"]


@city_asset(
    "events",
    {"numpy", "scipy"},
    writes=[CITY_EVENTS, EVENT_TRENDS, EVENT_PHOTOS],
    deps=[trends, embeddings],
    settings=["trends", "events.method", "events.false_discovery_rate", "events.keywords"],
    watches=lambda settings: settings.events.method == "paper" and settings.fit,
    idle=has_no_trends,
    preview=lambda city, store: {
        "events": store.read(CITY_EVENTS, city.city).sort("saliency", descending=True)[_SHOWN]
    },
)
def events(city: Place, store: Store, settings: Settings) -> Tables:
    """Weeks in which the city dressed unlike itself, grouped into events and explained."""
    values = store.read(SCORED_VALUES, city.city, columns=["attribute", "value"]).rows()
    scores = cache(lambda: all_scores(store, city.city)[1])

    def probability(*value: str) -> FloatArray | None:
        return scores()[:, values.index(value)] if value in values else None

    columns = ["city", "image", "person", "taken_at", "user", "caption"]
    crowd = Crowd(store.read(EMBEDDED, city.city, columns=columns), probability)
    found = city_events(store.read(TRENDS, city.city), settings, city.country, crowd)
    return {CITY_EVENTS: found.events, EVENT_TRENDS: found.trends, EVENT_PHOTOS: found.photos}
