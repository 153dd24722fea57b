"""Dagster's storage, selected by each process from its own environment.

dagster.yaml names `EnvironmentStorage`, so the file is the same for SQLite and PostgreSQL. A
command on the host can then rewrite it without affecting the containers that share the home.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage, _event_logs_directory
from dagster._serdes import ConfigurableClassData

from geostyle.errors import MissingExtraError

POSTGRES_URL = "GEOSTYLE_POSTGRES_URL"
"""If this variable is set, runs and events are stored in PostgreSQL and not in SQLite files."""

_CACHED_ENGINE_COUNT = 8


class EnvironmentStorage(DagsterSqliteStorage):
    """SQLite storage, unless `POSTGRES_URL` is set when Dagster loads it from dagster.yaml."""

    def __init__(self, base_dir: str, inst_data: ConfigurableClassData) -> None:
        super().__init__(base_dir, inst_data)
        self._event_log_storage = _PooledEventLog(_event_logs_directory(base_dir))

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]
    ) -> Any:
        if not (url := os.environ.get(POSTGRES_URL)):
            return cls.from_local(config_value["base_dir"], inst_data)
        try:
            from dagster_postgres import DagsterPostgresStorage
        except ImportError:
            raise MissingExtraError(POSTGRES_URL, "postgres") from None
        # SQLAlchemy's default driver is psycopg 3, but dagster-postgres installs psycopg2.
        driver_url = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg2")
        return DagsterPostgresStorage(
            driver_url.render_as_string(hide_password=False), inst_data=inst_data
        )


class _PooledEventLog(sqlite_event_log.SqliteEventLogStorage):
    """Reuses SQLAlchemy engines.

    Dagster creates one for each query, so each event recompiles its SQL and checkpoints the
    write-ahead log, which costs more than a small city's assets do.
    """

    def __init__(self, base_dir: str) -> None:
        self._get_engine = lru_cache(_CACHED_ENGINE_COUNT)(self._create_engine)
        super().__init__(base_dir)

    def _create_engine(self, shard: str) -> sqlalchemy.Engine:
        # The UI watches a run's file for new events, and only closing the connection modifies it.
        is_index = shard == sqlite_event_log.INDEX_SHARD_NAME
        return sqlalchemy.create_engine(
            self.conn_string_for_shard(shard),
            poolclass=sqlalchemy.QueuePool if is_index else sqlalchemy.NullPool,
            connect_args={"timeout": sqlite_event_log.SQLITE_BUSY_TIMEOUT_SECONDS},  # type: ignore[attr-defined]
        )

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock:
            engine = self._get_engine(shard)
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection

    def dispose(self) -> None:
        self._get_engine(sqlite_event_log.INDEX_SHARD_NAME).dispose()
        super().dispose()
