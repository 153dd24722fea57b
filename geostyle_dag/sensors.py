"""Sensors for new inputs and for unpublished results."""

import time
from pathlib import Path

import dagster as dg

from assets.core.fingerprint import fingerprint, stale_stages
from assets.core.stage import Phase
from assets.graph import stages_of
from geostyle.core.hashing import digest
from geostyle.inputs.discovery import files_under, last_change
from geostyle_dag.jobs import PHASE_JOBS
from geostyle_dag.refresh_jobs import backfill_job
from geostyle_dag.run_monitor import fail_dead_runs, is_free
from resources.home_resource import HomeResource
from resources.storage.table_store import SHARED
from resources.workspace import Workspace

_TICK_SECONDS = 15


def _is_busy(context: dg.SensorEvaluationContext, workspace: Workspace) -> bool:
    fail_dead_runs(context.instance, workspace.store)
    status = dg.DagsterRunStatus
    going = dg.RunsFilter(statuses=[status.QUEUED, status.STARTING, status.STARTED])
    return bool(context.instance.get_runs_count(going)) or not is_free(
        workspace.store.lock("refresh")
    )


def _once(context: dg.SensorEvaluationContext, state: str) -> dg.RunRequest | dg.SkipReason:
    """The cursor, not a run key, stops repeats: a state that comes back must run again."""
    if state == context.cursor:
        return dg.SkipReason("Nothing has changed since the last run.")
    context.update_cursor(state)
    return dg.RunRequest()


@dg.sensor(
    job=backfill_job,
    minimum_interval_seconds=_TICK_SECONDS,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def new_inputs(
    context: dg.SensorEvaluationContext, home: HomeResource
) -> dg.RunRequest | dg.SkipReason:
    """Backfills a new city or catalog once its files have stopped changing."""
    workspace = home.workspace(context.log)
    if _is_busy(context, workspace):
        return dg.SkipReason("A run is under way.")
    inputs = workspace.home.inputs
    files = [inputs / name for name in files_under(inputs)]
    # Folders show new files cheaply. Only once something is new is every file looked at.
    folders = last_change({inputs, *(file.parent for file in files)})
    state = digest(fingerprint(stages_of(Phase.PREPARE)[0], workspace, SHARED), folders)
    if state != context.cursor and _unsettled(files, folders, workspace):
        return dg.SkipReason("Files are still arriving.")
    return _once(context, state) if files else dg.SkipReason("There are no inputs.")


def _unsettled(files: list[Path], folders: float, workspace: Workspace) -> bool:
    return (
        time.time() - max(folders, last_change(files)) < workspace.settings.schedule.settle_seconds
    )


@dg.sensor(
    job=PHASE_JOBS[Phase.PUBLISH],
    minimum_interval_seconds=_TICK_SECONDS,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def unpublished_results(
    context: dg.SensorEvaluationContext, home: HomeResource
) -> dg.RunRequest | dg.SkipReason:
    """Brings the database and the report up to date after a materialization or backfill."""
    workspace = home.workspace(context.log)
    if _is_busy(context, workspace):
        return dg.SkipReason("A run is under way.")
    stale = stale_stages(stages_of(Phase.PUBLISH), workspace, SHARED)
    if not (stale and workspace.store.partitions("ingest")):
        context.update_cursor("")
        return dg.SkipReason("Everything is published.")
    return _once(context, digest([fingerprint(stage, workspace, SHARED) for stage in stale]))
