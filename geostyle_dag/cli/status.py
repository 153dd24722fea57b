"""The state of each city and catalog, without changing any."""

from collections.abc import Iterator

import polars as pl

from assets.core.fingerprint import is_current, stale_stages
from assets.core.stage import Phase
from assets.graph import partitions, stages_of
from geostyle.tables.inputs import REJECTED
from resources.storage.table_store import SHARED
from resources.workspace import Workspace

COLUMNS = ("name", "kind", "size", "last refresh", "stale", "rejected")

_SIZES = {"embedded": "people", "fits": "trends", "products": "products"}


def status_rows(workspace: Workspace) -> Iterator[tuple[object, ...]]:
    store = workspace.store
    for phase, kind in ((Phase.CITY, "city"), (Phase.CATALOG, "catalog")):
        stages = stages_of(phase)
        for key in partitions(phase, workspace):
            receipts = [store.receipt(stage.name, key) for stage in stages]
            rows = [(table, count) for receipt in receipts for table, count in receipt.rows.items()]
            size = [
                f"{count:,} {_SIZES[table]}" for table, count in rows if table in _SIZES and count
            ]
            stale = [stage.name for stage in stale_stages(stages, workspace, key)]
            yield (
                key,
                kind,
                ", ".join(size) or "empty",
                max(receipt.finished for receipt in receipts)[:16].replace("T", " ") or "never",
                "all" if len(stale) == len(stages) else ", ".join(stale) or "nothing",
                sum(count for table, count in rows if table == REJECTED.name)
                + (workspace.sources.count_rejected(key) if phase is Phase.CITY else 0),
            )


def status_notes(workspace: Workspace) -> Iterator[str]:
    """What the table cannot say: unread inputs, failures, warnings and reasons for rejection."""
    store = workspace.store
    for phase in Phase:
        for key in partitions(phase, workspace):
            for stage in stages_of(phase):
                receipt = store.receipt(stage.name, key)
                where = f"{key}, {stage.name}" if phase.partitioned else stage.name
                if receipt.failure:
                    yield f"Failed: {where}: {receipt.failure}"
                yield from (f"Warning: {where}: {text}" for text in receipt.warnings.values())
    cause = pl.col("reason").str.extract(r"^[^:]*", 0)
    reasons = store.read(REJECTED).group_by("source", cause).len().sort("source", "reason")
    yield from (
        f"Rejected: {count:,} from {source}: {why}" for source, why, count in reasons.rows()
    )
    if not is_current(stages_of(Phase.PREPARE)[0], workspace, SHARED):
        yield "Stale: the inputs or their settings changed since they were last read."
    shared = [stage for phase in (Phase.PREPARE, Phase.PUBLISH) for stage in stages_of(phase)]
    if stale := stale_stages(shared, workspace, SHARED):
        yield f"Stale: {', '.join(stage.name for stage in stale)}. Run `geostyle refresh`."
