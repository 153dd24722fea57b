"""All cities' events in one table."""

from datetime import date

import polars as pl

from assets.cities.events import events
from assets.cities.trends import trends
from assets.core.stage import last_asset
from assets.evaluations.studies import retention
from geostyle.events.ranking import ranked_events
from geostyle.tables.events import CITY_EVENTS, EVENT_RETENTION, EVENTS
from geostyle.tables.inputs import CITIES
from resources.storage.table_store import Store

_SHOWN = ["rank", "city", "weeks", "attribute", "value", "keywords", "annual", "weather_like"]


@last_asset(
    "events",
    {"polars"},
    writes=[EVENTS],
    deps=[events, trends, retention],
    preview=lambda store: {"top events": store.read(EVENTS, columns=_SHOWN).head(20)},
)
def event_ranking(store: Store, today: date) -> pl.DataFrame:
    """All cities' events in order of saliency, linked where they happened at once."""
    ranked = ranked_events(store.read(CITY_EVENTS), store.read(CITIES), store.read(EVENTS), today)
    return ranked.join(
        store.read(EVENT_RETENTION, columns=["event", "retention"]), on="event", how="left"
    )
