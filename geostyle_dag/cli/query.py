"""`geostyle query`: SQL on the database, shown or written to a file."""

from pathlib import Path

import duckdb
import polars as pl

from geostyle.core.location import connect
from geostyle.core.spreadsheets import csv_text
from geostyle.core.text import slug
from geostyle.errors import GeoStyleError
from geostyle_dag.cli.terminal import say, show_table
from resources.home import Home
from resources.storage.atomic import replacing


def run_query(home: Home, sql: str, output: Path | None, rows: int) -> None:
    if output and output.suffix.lower() not in (".csv", ".parquet") and str(output) != "-":
        raise GeoStyleError(f"{output}: name a .csv or a .parquet file, or - for CSV on stdout.")
    try:
        with connect(home.root) as connection:
            result = connection.sql(sql)
            if result is None:
                raise GeoStyleError("That statement gives no rows.")
            if output is None:
                _show(result, rows)
            elif str(output) == "-":
                print(csv_text(_flat(result)), end="")
            else:
                with replacing(output) as draft:
                    if output.suffix.lower() == ".csv":
                        draft.write_bytes(csv_text(_flat(result)).encode())
                    else:
                        result.write_parquet(str(draft))
                say(f"Wrote {output}.")
    except duckdb.Error as error:
        raise GeoStyleError(str(error)) from None


def show_similar(home: Home, item: str, catalog: str | None, model: str) -> None:
    with connect(home.root) as connection:
        found = connection.sql(
            """SELECT s.catalog, rank, s.similar_item, round(similarity, 3) AS similarity, title
               FROM similar_items s JOIN products p ON p.catalog = s.catalog AND p.item = similar_item
               WHERE s.item = $item AND model = $model AND s.catalog = coalesce($catalog, s.catalog)
               ORDER BY ALL""",
            params={"item": item, "model": model, "catalog": catalog and slug(catalog)},
        ).pl()
    if found.is_empty():
        raise GeoStyleError(f"No catalog has {model} topics for an item {item}.")
    show_table(found.columns, found.rows())


def _show(result: duckdb.DuckDBPyRelation, rows: int) -> None:
    shown = _flat(result.limit(rows + 1))
    show_table(shown.columns, shown.head(rows).with_columns(pl.col(float).round_sig_figs(6)).rows())
    if shown.height > rows:
        say(f"Only the first {rows:,} rows are shown; use --rows or --output for more.", error=True)


def _flat(result: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Lists and other types that a cell cannot hold become text, as DuckDB writes them."""
    nested = ("list", "array", "struct", "map", "union", "blob", "interval")
    cells = [
        f"""#{position}{"::VARCHAR" * (kind.id in nested)} AS "{name.replace('"', '""')}" """
        for position, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
    ]
    return result.project(", ".join(cells)).pl()
