"""The jobs that run a whole refresh, for the schedule and the sensor."""

import dagster as dg

from geostyle_dag.asset_factory import POOL
from geostyle_dag.refresh import refresh
from geostyle_dag.run_monitor import mark_alive
from resources.home_resource import HomeResource


def _refresh_job(name: str, description: str, only_new: bool) -> dg.JobDefinition:
    @dg.op(name=name, description=description, pool=POOL)
    def work(context: dg.OpExecutionContext, home: HomeResource) -> None:
        workspace = home.workspace(context.log)
        mark_alive(workspace.store, context.run.run_id)
        result = refresh(workspace, instance=context.instance, only_new=only_new)
        for phase, keys in result.updated.items():
            context.log.info(f"Refreshed {phase.value}: {', '.join(keys)}")
        if result.failures:
            raise dg.Failure("\n".join(result.failures))

    @dg.job(name=f"{name}_job", description=description)
    def job() -> None:
        work()

    return job


refresh_job = _refresh_job(
    "refresh",
    "What `geostyle refresh` does. Each phase that is out of date gets runs of its own.",
    False,
)


backfill_job = _refresh_job(
    "backfill_new",
    "Reads the inputs, builds the cities and catalogs that are new, and publishes.",
    True,
)
