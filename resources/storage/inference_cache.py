"""What a model made of each image, kept by a hash of the image so that it is made once."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from operator import itemgetter
from pathlib import Path

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray

COMMIT_ROWS, COMMIT_SECONDS = 16_384, 10.0
"""Results are committed after this many rows or seconds, whichever comes first."""

_KEYS_AT_A_TIME = 20_000
_WRITER_CACHE_KIB = 2**17  # holds a commit's pages; each spill would wait for the disk


class Cache:
    """A map from 64-bit keys to bytes, or to the reason why there are none, in one SQLite file.

    Cities share it, since a photo may move between them. That calls for look-ups by key and for
    writers in several processes, which a folder of Parquet files would not give.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def missing(self, keys: IntArray) -> IntArray:
        """The distinct keys that it knows nothing of."""
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT key FROM entries)"
        return np.unique(np.array([key for (key,) in self._rows(query, keys)], dtype=np.int64))

    def reasons(self, keys: IntArray) -> dict[int, str]:
        with self._connection() as connection:
            failed = dict(connection.execute("SELECT key, reason FROM entries WHERE data IS NULL"))
        return {key: failed[key] for key in keys[np.isin(keys, list(failed))].tolist()}

    def get(self, keys: IntArray) -> dict[int, bytes]:
        query = "SELECT key, data FROM entries WHERE key IN (SELECT value FROM json_each(?))"
        return {key: data for key, data in self._rows(query, keys) if data is not None}

    def vectors(self, keys: IntArray) -> FloatArray:
        """The float16 vectors of one or more keys, all of which it holds, as rows of float64.

        In float32, a matrix product would round a row differently in different company.
        """
        found = self.get(keys)
        data = b"".join(found[key] for key in keys.tolist())
        return np.frombuffer(data, np.float16).reshape(len(keys), -1).astype(np.float64)

    def save(self, results: Iterable[tuple[int, bytes | str]]) -> None:
        with self.open_writer() as write:
            for key, result in results:
                write(key, result)

    @contextmanager
    def open_writer(self) -> Iterator[Callable[[int, bytes | str], None]]:
        """A function that stores one result. What it has received is committed even on an error."""
        rows: list[tuple[int, bytes | None, str | None]] = []
        deadline = time.monotonic() + COMMIT_SECONDS
        with self._connection() as connection:
            connection.execute(f"PRAGMA cache_size = -{_WRITER_CACHE_KIB}")

            def commit() -> None:
                nonlocal deadline
                rows.sort(key=itemgetter(0))  # so that each page of the index is visited once
                with connection:
                    connection.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)
                rows.clear()
                deadline = time.monotonic() + COMMIT_SECONDS

            def write(key: int, result: bytes | str) -> None:
                rows.append((key, None, result) if isinstance(result, str) else (key, result, None))
                if len(rows) >= COMMIT_ROWS or time.monotonic() > deadline:
                    commit()

            try:
                yield write
            finally:
                commit()

    def keep(self, keys: IntArray) -> int:
        """Forgets all other keys, gives their space back, and returns how many there were."""
        with self._connection() as connection:
            held = np.fromiter((k for (k,) in connection.execute("SELECT key FROM entries")), "i8")
            gone = np.setdiff1d(held, keys)
            with connection:
                connection.executemany("DELETE FROM entries WHERE key = ?", zip(gone.tolist()))
            if len(gone):
                connection.execute("VACUUM")
        return len(gone)

    def _rows(self, query: str, keys: IntArray) -> Iterator[tuple]:  # type: ignore[type-arg]
        keys = np.sort(keys)  # so that the index is read in order
        with self._connection() as connection:
            for start in range(0, len(keys), _KEYS_AT_A_TIME):
                chunk = keys[start : start + _KEYS_AT_A_TIME].tolist()
                yield from connection.execute(query, [json.dumps(chunk)]).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=600)) as connection:
            connection.executescript("""
                PRAGMA page_size = 16384;
                CREATE TABLE IF NOT EXISTS entries (key INTEGER UNIQUE, data BLOB, reason TEXT);
                CREATE INDEX IF NOT EXISTS failures ON entries (key, reason) WHERE data IS NULL;
            """)
            yield connection
