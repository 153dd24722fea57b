"""All stages in order, and the cities and catalogs that they run for."""

from collections.abc import Iterable

from assets.core.registry import discover_stages
from assets.core.stage import Phase, Stage
from resources.storage.table_store import SHARED
from resources.workspace import Workspace

_FED_BY = {Phase.CITY: ("photos", "counts"), Phase.CATALOG: ("products",)}


STAGES = discover_stages()


def stages_of(phase: Phase) -> list[Stage]:
    return [stage for stage in STAGES if stage.phase is phase]


def fed_partitions(phase: Phase, workspace: Workspace) -> set[str]:
    """Those that some input file has rows for."""
    return workspace.sources.partitions(*_FED_BY[phase])


def partitions(phase: Phase, workspace: Workspace) -> list[str]:
    """Those that have inputs or results. One whose inputs are gone stays until it is dropped."""
    if not phase.partitioned:
        return [SHARED]
    stored = (workspace.store.partitions(stage.name) for stage in stages_of(phase))
    return sorted(fed_partitions(phase, workspace).union(*stored))


def holds_results(phase: Phase, workspace: Workspace, partition: str) -> bool:
    rows = (workspace.store.receipt(stage.name, partition).rows for stage in stages_of(phase))
    return any(count for each in rows for table, count in each.items() if table != "rejected")


def drop_gone(phase: Phase, workspace: Workspace, among: Iterable[str]) -> list[str]:
    """Drops partitions that have no inputs, if removals are allowed or they hold no results."""
    store, fed = workspace.store, fed_partitions(phase, workspace)
    gone = [each for each in among if each not in fed]
    gone = [
        each
        for each in gone
        if workspace.allow_removals or not holds_results(phase, workspace, each)
    ]
    for partition in gone:
        with store.lock(f"{phase.value}.{partition}"):
            for stage in reversed(stages_of(phase)):
                store.drop(stage.name, partition)
    return gone
