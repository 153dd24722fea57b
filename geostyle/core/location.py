"""Where the home and its database are."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from geostyle.errors import GeoStyleError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "geostyle.duckdb"

OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


def home_folder(given: str | Path | None = None) -> Path:
    """The folder given, else `GEOSTYLE_HOME`, else `./geostyle-home`."""
    return Path(given or os.environ.get("GEOSTYLE_HOME") or "geostyle-home").expanduser().resolve()


def connect(home: Path) -> DuckDBPyConnection:
    """A read-only connection to the home's database."""
    import duckdb

    if not (home / DATABASE).exists():
        raise GeoStyleError(f"{home / DATABASE} is not there yet. Run `geostyle refresh` first.")
    return duckdb.connect(home / DATABASE, read_only=True, config=OFFLINE)
