"""What the Dagster UI shows of an asset: its columns, its counts and a preview."""

from typing import Any

import dagster as dg
import polars as pl

from assets.core.fingerprint import call
from assets.core.runner import Outcome
from assets.core.stage import Stage
from resources.workspace import Workspace

_PREVIEW_ROWS = 200


def column_schema(stage: Stage) -> dict[str, Any]:
    """The columns of the stage's main table, and the names of all that it writes."""
    if not stage.writes:
        return {}
    columns = [dg.TableColumn(c.name, c.sql_type, c.description) for c in stage.writes[0].columns]
    tables = ", ".join(table.name for table in stage.writes)
    return {"dagster/column_schema": dg.TableSchema(columns), "tables": tables}


def materialization_metadata(outcome: Outcome, workspace: Workspace) -> dict[str, Any]:
    stage, receipt = outcome.stage, outcome.receipt
    rows = receipt.rows.get(stage.writes[0].name, 0) if stage.writes else 0
    metadata: dict[str, Any] = {"dagster/row_count": rows, "computed": outcome.computed}
    if outcome.computed:
        metadata |= receipt.facts
        if rejected := receipt.rows.get("rejected"):
            metadata["rejected"] = rejected
        if stage.preview and rows:
            frames = call(stage.preview, workspace, outcome.partition)
            metadata |= {name: _table(frame) for name, frame in frames.items()}
    return metadata


def _table(frame: pl.DataFrame) -> dg.TableMetadataValue:
    """A table, not Markdown, so that users' text stays text."""
    cells = frame.head(_PREVIEW_ROWS).select(
        pl.col(name).cast(pl.List(pl.String)).list.join(", ")
        if dtype.is_nested()
        else pl.col(name).round(3)
        if dtype.is_float()
        else pl.col(name).cast(pl.String)
        for name, dtype in frame.schema.items()
    )
    schema = dg.TableSchema([dg.TableColumn(name) for name in cells.columns])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in cells.to_dicts()], schema)
