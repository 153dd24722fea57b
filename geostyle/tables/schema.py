"""How a table is defined. One definition gives its types, its checks and its docs."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

SHARE = (0.0, 1.0)
COUNT = (0.0, float("inf"))


@dataclass(frozen=True)
class Column:
    name: str
    dtype: pl.DataType | type[pl.DataType]
    description: str
    nullable: bool = False
    bounds: tuple[float, float] | None = None

    @property
    def sql_type(self) -> str:
        return _sql_type(self.dtype)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are unique in `key`, if there is one, and stored in its order."""

    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with exactly this table's columns, types and order of rows."""
        if frame.is_empty():
            return self.empty()
        absent = [c.name for c in self.columns if c.nullable and c.name not in frame.columns]
        frame = frame.with_columns(pl.lit(None).alias(name) for name in absent)
        frame = frame.select(pl.col(c.name).cast(c.dtype) for c in self.columns)
        return frame.sort(self.key) if self.key else frame

    def violations(self, frame: pl.DataFrame) -> list[str]:
        """What is wrong with a conformed frame, in words; nothing if it is sound."""
        faults = frame.select(test.any().alias(fault) for fault, test in self._tests())
        return [f"{self.name}: {fault.name}" for fault in faults if fault.item()]

    def _tests(self) -> Iterator[tuple[str, pl.Expr]]:
        if self.key:
            repeats = [pl.col(name).eq_missing(pl.col(name).shift()) for name in self.key]
            yield f"rows repeat a key ({', '.join(self.key)})", pl.all_horizontal(repeats)
        for column in self.columns:
            cells = pl.col(column.name)
            if not column.nullable:
                yield f"`{column.name}` has nulls", cells.is_null()
            if column.dtype.is_float():
                yield f"`{column.name}` is not finite", ~cells.is_finite()
            if column.bounds:
                yield f"`{column.name}` leaves {column.bounds}", ~cells.is_between(*column.bounds)


@dataclass(frozen=True, eq=False)
class View(Table):
    """A public table that stays in the store. `query` names stored tables as `{name}`."""

    query: str = ""


def _sql_type(dtype: pl.DataType | type[pl.DataType]) -> str:
    if isinstance(dtype, pl.List):
        return f"{_sql_type(dtype.inner)}[]"  # type: ignore[arg-type]
    return {
        "String": "VARCHAR",
        "Int32": "INTEGER",
        "Int64": "BIGINT",
        "Float32": "FLOAT",
        "Float64": "DOUBLE",
        "Datetime": "TIMESTAMP",
    }.get(name := dtype.base_type().__name__, name.upper())
