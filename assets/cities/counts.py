"""Weekly counts, which enter the graph at the trends."""

from datetime import date

import polars as pl

from assets.core.stage import Tables, city_asset
from assets.prepare.ingest import ingest
from geostyle.core.gazetteer import Place
from geostyle.inputs.merging import check_removals, impossible_date, merged_counts
from geostyle.inputs.reading import split_rejected
from geostyle.settings import Settings
from geostyle.tables.inputs import COUNT_ROWS, REJECTED
from resources.progress import Reporter
from resources.storage.source_index import Sources
from resources.storage.table_store import Store


@city_asset(
    "inputs",
    {"polars"},
    writes=[COUNT_ROWS, REJECTED],
    after=[ingest],
    settings=["inputs.earliest"],
    watches=lambda city, sources, today: sources.state("counts", city.city, today),
)
def counts(
    city: Place,
    sources: Sources,
    store: Store,
    settings: Settings,
    reporter: Reporter,
    today: date,
    allow_removals: bool,
) -> Tables:
    """The city's weekly counts, from every file that has some."""
    sources.check_readable("counts", city.city)
    rows = sources.read(COUNT_ROWS, "counts", city.city)
    rows = rows.with_columns(reason=impossible_date("week", settings.inputs.earliest, today))
    rows, rejected = split_rejected(rows, pl.format("{} {} {}", "attribute", "value", "week"))
    rows, notes = merged_counts(rows)
    for note in notes:
        reporter.warn(note)
    if not allow_removals:
        before = store.read(COUNT_ROWS, city.city, columns=["week"])
        check_removals(city.name, "rows of counts", before["week"], rows["week"])
    return {COUNT_ROWS: rows, REJECTED: rejected}
