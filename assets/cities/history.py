"""All cities' stored trends, for the assets that span cities."""

from geostyle.core.series import SERIES, Panel
from geostyle.forecasts.history import History
from geostyle.tables.inputs import CITIES
from geostyle.tables.trends import TRENDS
from resources.storage.table_store import Store


def stored_history(store: Store) -> History:
    columns = [*SERIES, "week", "capped_n", "capped_share"]
    return History.from_panel(Panel.capped(store.read(TRENDS, columns=columns)), store.read(CITIES))


def has_no_cities(store: Store) -> bool:
    return not any(store.folder(TRENDS).glob("*.parquet"))
