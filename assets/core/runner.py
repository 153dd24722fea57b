"""Skip-if-unchanged, written once: fingerprints, receipts, and bringing a stage up to date."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from assets.core.fingerprint import IDLE, call, fingerprint, is_current
from assets.core.stage import Stage, Tables
from geostyle.core.hashing import digest
from geostyle.errors import GeoStyleError
from resources.storage.table_store import SHARED, Receipt
from resources.workspace import Workspace

SCHEMA_CHECK = "schema_and_ranges_hold"


class SchemaError(Exception):
    """A stage made a table that breaks its definition. This is a fault in GeoStyle."""


@dataclass(frozen=True)
class Outcome:
    stage: Stage
    partition: str
    receipt: Receipt
    computed: bool
    error: Exception | None = None


def update(stages: Sequence[Stage], workspace: Workspace, partition: str) -> Iterator[Outcome]:
    """Brings stages of one phase up to date, in order.

    A failure stops its city or catalog. Among shared stages it stops nothing, since those that
    follow can work from the last good tables.
    """
    with workspace.store.lock(f"{stages[0].phase.value}.{partition}"):
        for stage in stages:
            outcome = _update(stage, workspace, partition)
            yield outcome
            if outcome.error and stage.phase.partitioned:
                return


def _update(stage: Stage, workspace: Workspace, partition: str) -> Outcome:
    store = workspace.store
    before = store.receipt(stage.name, partition)
    try:
        wanted = fingerprint(stage, workspace, partition)
        if is_current(stage, workspace, partition, wanted):
            return Outcome(stage, partition, before, computed=False)
        workspace.reporter.facts.clear()
        workspace.reporter.subject = stage.name if partition == SHARED else partition
        started = time.perf_counter()
        tables = _checked(stage, {} if wanted == IDLE else _compute(stage, workspace, partition))
        if before.fingerprint:  # a crash from here on must leave the stage stale
            store.sign(stage.name, partition, replace(before, fingerprint=""))
        parts = [store.write(table, rows, partition, stage.name) for table, rows in tables.items()]
        checks = stage.checks if wanted != IDLE else ()
        warnings = {check.__name__: call(check, workspace, partition) for check in checks}
        receipt = Receipt(
            fingerprint=wanted,
            digest=digest(parts) if any(parts) else "" if stage.writes else wanted,
            rows={table.name: rows.height for table, rows in tables.items()},
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            facts=workspace.reporter.facts | {"seconds": round(time.perf_counter() - started, 2)},
            warnings={name: warning for name, warning in warnings.items() if warning},
        )
        store.sign(stage.name, partition, receipt)
        return Outcome(stage, partition, receipt, computed=wanted != IDLE)
    except Exception as error:
        cause = (
            str(error) if isinstance(error, GeoStyleError) else f"{type(error).__name__}: {error}"
        )
        broken = {SCHEMA_CHECK: cause} if isinstance(error, SchemaError) else {}
        receipt = replace(before, fingerprint="", failure=cause, warnings=broken)
        store.sign(stage.name, partition, receipt)
        return Outcome(stage, partition, receipt, computed=False, error=error)


def _compute(stage: Stage, workspace: Workspace, partition: str) -> Tables:
    for dep in stage.deps if stage.phase.partitioned else ():
        shared = workspace.store.receipt(dep.name, SHARED)
        if not (dep.phase.partitioned or shared.fingerprint):
            raise GeoStyleError(f"it waits for `{dep.name}`. {shared.failure}")
    result = call(stage.compute, workspace, partition)
    return {stage.writes[0]: result} if isinstance(result, pl.DataFrame) else result


def _checked(stage: Stage, tables: Tables) -> Tables:
    """Every table that the stage writes, in its schema. None is written if one breaks it."""
    tables = {table: table.conform(tables.get(table, table.empty())) for table in stage.writes}
    faults = [f for table, rows in tables.items() if rows.height for f in table.violations(rows)]
    if faults:
        raise SchemaError("; ".join(faults))
    return tables
