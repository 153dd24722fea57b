"""The Dagster code location. `GEOSTYLE_HOME` names the home that it serves."""

import dagster as dg

from geostyle_dag.jobs import ASSETS, PHASE_JOBS, STUDY_JOBS
from geostyle_dag.refresh_jobs import backfill_job, refresh_job
from geostyle_dag.schedules import weekly_refresh
from geostyle_dag.sensors import new_inputs, unpublished_results
from resources.home_resource import HomeResource

defs = dg.Definitions(
    assets=list(ASSETS.values()),
    jobs=[*PHASE_JOBS.values(), *STUDY_JOBS, refresh_job, backfill_job],
    schedules=[weekly_refresh()],
    sensors=[new_inputs, unpublished_results],
    resources={"home": HomeResource()},
    executor=dg.in_process_executor,  # a run is one op, and a process costs seconds
)
