"""What the last ingest found in the inputs, by city or catalog."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from geostyle.core.gazetteer import Place
from geostyle.errors import GeoStyleError
from geostyle.tables.inputs import PLACES, REJECTED, SOURCES
from geostyle.tables.schema import Table
from resources.storage.table_store import SHARED, Store


class Sources:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._digest: str | None = None

    @property
    def index(self) -> pl.DataFrame:
        self._load()
        return self._index

    def place(self, city: str) -> Place:
        self._load()
        return self._places.get(city, Place(city, city))

    def partitions(self, *kinds: str) -> set[str]:
        return set(self.index.filter(pl.col("kind").is_in(kinds))["partition"])

    def count_rejected(self, city: str) -> int:
        """How many of the city's rows the ingest rejected."""
        self._load()
        return self._rejected_counts.get(city, 0)

    def problems(self) -> list[str]:
        return self.index["problem"].drop_nulls().unique(maintain_order=True).to_list()

    def state(self, kind: str, partition: str, today: date = date.max) -> object:
        """What a stage that reads these pieces watches. Rows dated ahead come due day by day."""
        pieces = self._pieces(kind, partition)
        return pieces.select("piece", "problem", pl.col("last").clip(None, today)).rows()

    def read(
        self, table: Table, kind: str, partition: str, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """The rows of every file that feeds the partition, in order of the files' names."""
        return self._store.read_pieces(table, self._pieces(kind, partition)["piece"], columns)

    def check_readable(self, kind: str, partition: str) -> None:
        for problem in self._pieces(kind, partition)["problem"].drop_nulls():
            raise GeoStyleError(f"its last good results stay until this is mended: {problem}")

    def _pieces(self, kind: str, partition: str) -> pl.DataFrame:
        return self.index.filter(kind=kind, partition=partition)

    def _load(self) -> None:
        if (digest := self._store.receipt("ingest", SHARED).digest) != self._digest:
            self._digest, self._index = digest, self._store.read(SOURCES)
            rejected = self._store.read(REJECTED, SHARED, "ingest", ["city"])
            self._rejected_counts = dict(rejected["city"].value_counts().rows())
            places = self._store.read(PLACES).sort(pl.col("latitude").is_null(), "source")
            rows = places.drop("source").unique("city", keep="first").rows()
            self._places = {row[0]: Place(*row) for row in rows}
