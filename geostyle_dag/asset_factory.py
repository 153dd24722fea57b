"""The stages as Dagster assets: one subsettable multi-asset for each phase.

Its op logs a materialization for each stage and partition, so that many cities can share a run
and each still has its own data version and status.
"""

import inspect
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg

from assets.core.fingerprint import code_version
from assets.core.runner import SCHEMA_CHECK, Outcome, update
from assets.core.stage import Phase, Stage, with_ancestors
from assets.graph import partitions, stages_of
from assets.prepare.ingest import ingest
from geostyle.errors import GeoStyleError, PassingError
from geostyle_dag.asset_metadata import column_schema, materialization_metadata
from geostyle_dag.run_monitor import mark_alive
from resources.home_resource import HomeResource
from resources.storage.table_store import SHARED
from resources.workspace import Workspace

PARTITIONS = {
    Phase.CITY: dg.DynamicPartitionsDefinition(name="cities"),
    Phase.CATALOG: dg.DynamicPartitionsDefinition(name="catalogs"),
}

POOL = "accelerator"

_RETRIES = 2
_PASSING = (PassingError, ConnectionError, TimeoutError)
_WEEKLY = dg.FreshnessPolicy.time_window(
    fail_window=timedelta(days=15), warn_window=timedelta(days=8)
)
_FRESHNESS = dict.fromkeys(("trends", "forecasts", "database", "report"), _WEEKLY)


def phase_assets(phase: Phase) -> dg.AssetsDefinition:
    stages = stages_of(phase)

    @dg.multi_asset(
        name=phase.value,
        specs=[_spec(stage) for stage in stages],
        check_specs=[
            dg.AssetCheckSpec(name, asset=stage.name, description=description)
            for stage in stages
            for name, description in _checks(stage).items()
        ],
        can_subset=True,
        pool=POOL,
        required_resource_keys={"home"},
        backfill_policy=dg.BackfillPolicy.single_run() if phase.partitioned else None,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        workspace: Workspace = context.resources.home.workspace(context.log)
        mark_alive(workspace.store, context.run.run_id)
        selected = [s for s in stages if dg.AssetKey(s.name) in context.selected_asset_keys]
        # A stage is never built on a stale one, which would also get round the removal guard.
        needed = [stage for stage in with_ancestors(selected) if stage.phase is phase]
        keys = list(context.partition_keys) if phase.partitioned else [SHARED]
        work = [(needed, key) for key in keys if needed]
        if phase.partitioned and isinstance(context.resources.home, HomeResource):
            work.insert(0, (stages_of(Phase.PREPARE), SHARED))  # a refresh has seen to this itself
        failed = []
        for some, key in workspace.reporter.track(work, phase.value.title(), len(work)):
            for outcome in update(some, workspace, key):
                if outcome.error:
                    failed.append(outcome)
                elif outcome.computed or outcome.stage in selected:
                    context.log_event(_materialization(outcome, workspace, context.instance))
                    yield from context.op_execution_context.consume_events()
        failures = "\n".join(_log_failure(context, outcome) for outcome in failed)
        if context.retry_number < _RETRIES and any(isinstance(o.error, _PASSING) for o in failed):
            raise dg.RetryRequested(_RETRIES, seconds_to_wait=5 * 4**context.retry_number)
        if phase is not Phase.PUBLISH:
            sync_partitions(context.instance, workspace)
        for check in sorted(context.selected_asset_check_keys):
            yield _check_result(check, phase, workspace)
        if failures:
            raise dg.Failure(failures)

    return materialize


def sync_partitions(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Makes Dagster's partitions those of the home."""
    for phase, definition in PARTITIONS.items():
        name, wanted = str(definition.name), partitions(phase, workspace)
        known = instance.get_dynamic_partitions(name)
        if new := [key for key in wanted if key not in known]:
            instance.add_dynamic_partitions(name, new)
        for key in set(known) - set(wanted):
            instance.delete_dynamic_partition(name, key)


def _spec(stage: Stage) -> dg.AssetSpec:
    return dg.AssetSpec(
        stage.name,
        deps=[dep.name for dep in (*stage.deps, *stage.after)],
        description=stage.description,
        group_name=stage.group,
        kinds=stage.kinds,
        code_version=code_version(),
        partitions_def=PARTITIONS.get(stage.phase),
        metadata=column_schema(stage),
        freshness_policy=_FRESHNESS.get(stage.name),
        skippable=True,
    )


def _checks(stage: Stage) -> dict[str, str]:
    schema = {SCHEMA_CHECK: "Types, keys and nulls are as defined, and shares lie from 0 to 1."}
    own = {check.__name__: inspect.getdoc(check) or "" for check in stage.checks}
    return (schema if stage.writes else {}) | own


def _materialization(
    outcome: Outcome, workspace: Workspace, instance: dg.DagsterInstance
) -> dg.AssetMaterialization:
    """Its tags say what it was made from, or the UI would call every partition unsynced."""
    stage, now = outcome.stage, instance.event_log_storage.get_maximum_record_id()
    tags = {
        "data_version": _data_version(stage, outcome.partition, workspace),
        "data_version_is_user_provided": "true",
        "code_version": code_version(),
    }
    for dep in (*stage.deps, *stage.after):
        partition = outcome.partition if dep.phase.partitioned else SHARED
        tags[f"input_data_version/{dep.name}"] = _data_version(dep, partition, workspace)
        tags[f"input_event_pointer/{dep.name}"] = str(now or 0)
    return dg.AssetMaterialization(
        stage.name,
        partition=outcome.partition if stage.phase.partitioned else None,
        metadata=materialization_metadata(outcome, workspace),
        tags={f"dagster/{name}": value for name, value in tags.items()},
    )


def _data_version(stage: Stage, partition: str, workspace: Workspace) -> str:
    if stage is ingest:  # one city's new file outdates no other city
        return "by-partition"
    receipt = workspace.store.receipt(stage.name, partition)
    return receipt.digest or ("empty" if receipt.finished else "NULL")


def _log_failure(context: dg.AssetExecutionContext, outcome: Outcome) -> str:
    where = f"{outcome.partition}, " if outcome.stage.phase.partitioned else ""
    message = f"{where}{outcome.stage.name}: {outcome.receipt.failure}"
    context.log.error(
        message, exc_info=not isinstance(outcome.error, GeoStyleError) and outcome.error
    )
    return message


def _check_result(key: dg.AssetCheckKey, phase: Phase, workspace: Workspace) -> dg.AssetCheckResult:
    """A check has one result for all partitions, so it covers those outside this run too."""
    stage = key.asset_key.to_user_string()
    receipts = {each: workspace.store.receipt(stage, each) for each in partitions(phase, workspace)}
    found = {
        each if phase.partitioned else "cause": dg.MetadataValue.text(receipt.warnings[key.name])
        for each, receipt in receipts.items()
        if key.name in receipt.warnings
    }
    grave = key.name in (SCHEMA_CHECK, "files_are_readable")
    return dg.AssetCheckResult(
        passed=not found,
        asset_key=key.asset_key,
        check_name=key.name,
        metadata=found,
        severity=dg.AssetCheckSeverity.ERROR if grave else dg.AssetCheckSeverity.WARN,
    )
