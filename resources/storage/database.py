"""`geostyle.duckdb`: built anew from the store and swapped in, so no reader is ever locked out."""

import re
from typing import TYPE_CHECKING

from geostyle.core.location import OFFLINE
from geostyle.tables import BEHIND_VIEWS, PUBLIC
from geostyle.tables.schema import Table, View
from resources.home import Home
from resources.storage.atomic import replacing, write_whole
from resources.storage.table_store import Store, parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_WILDCARD = r"([\[*?])"


def build_database(home: Home, store: Store) -> None:
    import duckdb

    for table in BEHIND_VIEWS:  # a pattern that matches no file is an error
        write_whole(store.folder(table) / "_columns.parquet", parquet(table.empty()))
    stored = {table.name: _stored(home, store, table) for table in BEHIND_VIEWS}
    # Clients of DuckDB 1.0 and later can open it.
    config = OFFLINE | {"storage_compatibility_version": "v1.0.0"}
    with replacing(home.database) as draft:
        draft.with_name(f"{draft.name}.wal").unlink(missing_ok=True)
        with duckdb.connect(draft, config=config) as connection:
            connection.begin()  # each statement would otherwise wait for the disk
            for table in PUBLIC:
                if isinstance(table, View):
                    connection.execute(
                        f"CREATE VIEW {table.name} AS {table.query.format(**stored)}"
                    )
                else:
                    _copy(connection, table, store)
                _describe(connection, table)
            connection.commit()
            connection.execute("CHECKPOINT")
        home.database.with_name(f"{home.database.name}.wal").unlink(missing_ok=True)


def _copy(connection: DuckDBPyConnection, table: Table, store: Store) -> None:
    columns = ", ".join(f'"{column.name}" {column.sql_type}' for column in table.columns)
    connection.execute(f"CREATE TABLE {table.name} ({columns})")
    if files := sorted(store.folder(table).glob("*.*.parquet")):
        paths = [re.sub(_WILDCARD, r"[\1]", str(file)) for file in files]
        source = "read_parquet(?, hive_partitioning = false)"
        connection.execute(f"INSERT INTO {table.name} BY NAME FROM {source}", [paths])


def _describe(connection: DuckDBPyConnection, table: Table) -> None:
    kind = "VIEW" if isinstance(table, View) else "TABLE"
    connection.execute(f"COMMENT ON {kind} {table.name} IS {_text(table.description)}")
    for column in table.columns:
        name = f'{table.name}."{column.name}"'
        connection.execute(f"COMMENT ON COLUMN {name} IS {_text(column.description)}")


def _stored(home: Home, store: Store, table: Table) -> str:
    """SQL that reads a table of the store that lies beside the database, wherever both now are.

    A view cannot ask where its database is, but DuckDB puts its temporary folder beside it. A
    database that is attached to another falls back on the place where it was built.
    """
    beside = "current_setting('temp_directory')"
    ending = f"{home.database.name}.tmp"
    root = (
        f"CASE WHEN ends_with({beside}, '{ending}') THEN left({beside}, -{len(ending)}) "
        f"ELSE {_text(f'{home.root}/')} END"
    )
    pattern = f"{store.folder(table).relative_to(home.root).as_posix()}/*.parquet"
    escaped = rf"regexp_replace({root}, '{_WILDCARD}', '[\1]', 'g')"
    return f"read_parquet({escaped} || '{pattern}', hive_partitioning = false)"


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
