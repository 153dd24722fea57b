"""Materializing stale stages through Dagster, in this process."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from uuid import uuid4

import dagster as dg

from assets.core.stage import Phase, Stage
from geostyle.errors import GeoStyleError
from geostyle_dag.asset_factory import PARTITIONS, sync_partitions
from geostyle_dag.instance import open_instance
from geostyle_dag.jobs import ASSETS, PHASE_JOBS
from geostyle_dag.run_monitor import fail_dead_runs, mark_alive
from resources.workspace import Workspace

Plan = Mapping[str, Sequence[Stage]]
"""The stale stages of each partition."""


class Runs:
    """Stands in for the home resource too, so that its runs share one workspace and its models."""

    def __init__(self, workspace: Workspace, instance: dg.DagsterInstance | None = None) -> None:
        self._workspace = workspace
        self._instance = instance or open_instance(workspace)
        fail_dead_runs(self._instance, workspace.store)

    def workspace(self, logger: logging.Logger) -> Workspace:
        self._workspace.reporter.logger = logger
        return self._workspace

    def sync_partitions(self) -> None:
        sync_partitions(self._instance, self._workspace)

    def materialize(self, phase: Phase, plan: Plan) -> None:
        """Failures of stages are in their receipts; any other is raised."""
        resources = {"home": dg.ResourceDefinition.hardcoded_resource(self)}
        definitions = dg.Definitions(ASSETS.values(), jobs=[PHASE_JOBS[phase]], resources=resources)
        job = definitions.resolve_job_def(PHASE_JOBS[phase].name)
        logger = self._workspace.reporter.logger
        for stages, tags in self._batches(phase, plan):
            mark_alive(self._workspace.store, run_id := str(uuid4()))
            result = job.execute_in_process(
                run_id=run_id,
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                instance=self._instance,
                asset_selection=[dg.AssetKey(stage.name) for stage in stages],
                tags=tags,
                raise_on_error=False,
            )
            self._workspace.reporter.logger = logger
            for event in result.get_step_failure_events():
                failure = event.step_failure_data
                if failure.error and not failure.user_failure_data:
                    raise GeoStyleError(str((failure.error.cause or failure.error).message).strip())

    def _batches(
        self, phase: Phase, plan: Plan
    ) -> Iterator[tuple[Sequence[Stage], dict[str, str]]]:
        """Neighbours with the same stale stages share a run: a range must be contiguous."""
        if not phase.partitioned:
            yield from ((stages, {}) for stages in plan.values())
            return
        self.sync_partitions()
        known = self._instance.get_dynamic_partitions(str(PARTITIONS[phase].name))
        for stages, group in groupby(known, plan.get):
            keys = list(group)
            if stages and len(keys) == 1:
                yield stages, {"dagster/partition": keys[0]}
            elif stages:
                ends = {"start": keys[0], "end": keys[-1]}
                yield stages, {f"dagster/asset_partition_range_{e}": k for e, k in ends.items()}
