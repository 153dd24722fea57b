"""A user's table as text cells under known column names, with the line that each row came from."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from geostyle.errors import InputError

LINE = "#line"

Aliases = Mapping[str, Sequence[str]]
"""For each column that a kind of table has, the other headers that mean it, likeliest first."""


def header_key(header: str) -> str:
    """`Taken At`, `taken-at` and `takenAt` are one header."""
    return re.sub(r"[\W_]", "", header.casefold().replace("%", "percent"))


def column_names(headers: Sequence[str], aliases: Aliases) -> dict[int, str]:
    """The known column that each position holds. A column's own name beats any alias."""
    keys = [header_key(header) for header in headers]
    found: dict[int, str] = {}
    choices = [(name, name) for name in aliases]
    choices += [(name, alias) for name, others in aliases.items() for alias in others]
    for name, alias in choices:
        if header_key(alias) in keys and name not in found.values():
            found.setdefault(keys.index(header_key(alias)), name)
    return found


@dataclass(frozen=True)
class Sheet:
    """`cells` has `LINE` and text columns, trimmed, with null for an empty cell."""

    source: str
    cells: pl.DataFrame

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells.columns if name != LINE]

    def has(self, *names: str) -> bool:
        return all(name in self.cells.columns for name in names)

    def need(self, *names: str, otherwise: str = "") -> None:
        for name in names:
            if not self.has(name):
                found = ", ".join(self.columns[:20])
                cure = f"Add or rename one{otherwise}."
                raise InputError(self.source, f"there is no column `{name}` among {found}. {cure}")

    def text(self, name: str) -> pl.Series:
        """A column, which is all null if the table lacks it."""
        if self.has(name):
            return self.cells[name]
        return pl.Series(name, dtype=pl.String).clear(self.cells.height)

    def filter(self, keep: pl.Series) -> Sheet:
        return replace(self, cells=self.cells.filter(keep))

    def refuse(self, bad: pl.Series, problem: Callable[[dict[str, Any]], str]) -> None:
        """Raises for the first bad row, if there is one."""
        if bad.any():
            row = self.cells.filter(bad).row(0, named=True)
            raise InputError(self.source, problem(row), row[LINE])
