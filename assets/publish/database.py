"""The database that users query."""

from assets.core.registry import discover_stages
from assets.core.stage import Tables, last_asset
from geostyle.tables import BEHIND_VIEWS, PUBLIC
from resources.home import Home
from resources.storage.database import build_database
from resources.storage.table_store import Store

_UPSTREAM = discover_stages(excluded_modules=(__name__, "assets.publish.report"))


@last_asset(
    "publish",
    {"duckdb"},
    deps=[stage for stage in _UPSTREAM if {*stage.writes} & {*PUBLIC, *BEHIND_VIEWS}],
    watches=lambda home: home.root,
    files=lambda home: [home.database],
)
def database(home: Home, store: Store) -> Tables:
    """`geostyle.duckdb`, built anew from every table and swapped in."""
    build_database(home, store)
    return {}
