"""The Parquet record: each stage's tables for each partition, and a receipt for them."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import polars as pl
from filelock import FileLock

from geostyle.core.hashing import bytes_digest
from geostyle.errors import GeoStyleError
from geostyle.tables.schema import Table
from resources.storage.atomic import write_whole
from resources.storage.inference_cache import Cache

FORMAT = 1

SHARED = "_all"
"""The partition of a stage that has none. No slug has an underscore."""


@dataclass(frozen=True)
class Receipt:
    """What a stage last did for a partition. Its tables are current if `fingerprint` is."""

    fingerprint: str = ""
    digest: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    finished: str = ""
    facts: dict[str, float | str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    failure: str = ""


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        marker = root / "format.json"
        if not marker.exists():
            with self.lock("format"):
                write_whole(marker, json.dumps({"format": FORMAT}).encode())
        if (found := json.loads(marker.read_bytes())["format"]) > FORMAT:
            raise GeoStyleError(
                f"{root} has store format {found}, from a newer GeoStyle; this one reads format "
                f"{FORMAT}. Upgrade GeoStyle. Nothing was changed."
            )

    def lock(self, name: str) -> FileLock:
        """A lock across processes, which a process that dies gives up."""
        return FileLock(self.root / "locks" / name, is_singleton=True)

    def folder(self, table: Table) -> Path:
        return self.root / "tables" / table.name

    def path(self, table: Table, partition: str, stage: str) -> Path:
        return self.folder(table) / f"{partition}.{stage}.parquet"

    def read(
        self,
        table: Table,
        partition: str = "*",
        stage: str = "*",
        columns: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """A table's rows: of one partition or all, as one stage or any wrote them."""
        files = sorted(self.folder(table).glob(f"{partition}.{stage}.parquet"))
        return _read(table, files, columns)

    def write(self, table: Table, frame: pl.DataFrame, partition: str, stage: str) -> str:
        """Replaces one stage's part of a table, and returns a hash of its content."""
        path = self.path(table, partition, stage)
        if frame.is_empty():
            path.unlink(missing_ok=True)
            return ""
        data = parquet(frame)
        write_whole(path, data)
        return bytes_digest(data)

    def receipt(self, stage: str, partition: str) -> Receipt:
        try:
            return Receipt(**json.loads(self._receipt_path(stage, partition).read_bytes()))
        except FileNotFoundError:
            return Receipt()

    def sign(self, stage: str, partition: str, receipt: Receipt) -> None:
        write_whole(self._receipt_path(stage, partition), json.dumps(asdict(receipt)).encode())

    def partitions(self, stage: str) -> set[str]:
        """Those that the stage has a receipt for."""
        return {path.stem for path in (self.root / "receipts" / stage).glob("*.json")}

    def drop(self, stage: str, partition: str) -> None:
        for path in self.root.glob(f"tables/*/{partition}.{stage}.parquet"):
            path.unlink()
        self._receipt_path(stage, partition).unlink(missing_ok=True)

    def put_piece(self, frame: pl.DataFrame) -> str:
        """Keeps rows under the hash of their content, which it returns."""
        data = parquet(frame)
        path = self._piece_path(piece := bytes_digest(data))
        if not path.exists():
            write_whole(path, data)
        return piece

    def read_pieces(
        self, table: Table, pieces: Iterable[str], columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        return _read(table, [self._piece_path(piece) for piece in pieces], columns)

    def keep_pieces(self, pieces: set[str]) -> None:
        for path in (self.root / "pieces").glob("*.parquet"):
            if path.stem not in pieces:
                path.unlink()

    def cache(self, name: str) -> Cache:
        return Cache(self.root / "cache" / f"{name}.sqlite")

    def _receipt_path(self, stage: str, partition: str) -> Path:
        return self.root / "receipts" / stage / f"{partition}.json"

    def _piece_path(self, piece: str) -> Path:
        return self.root / "pieces" / f"{piece}.parquet"


def parquet(frame: pl.DataFrame) -> memoryview:
    """Equal frames give equal bytes, however they were put together."""
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(buffer, compression="lz4", statistics=False, row_group_size=2**15)
    return buffer.getbuffer()


def _read(table: Table, files: list[Path], columns: Sequence[str] | None) -> pl.DataFrame:
    rows = pl.scan_parquet(files, glob=False) if files else table.empty().lazy()
    return rows.select(columns or pl.all()).collect()
