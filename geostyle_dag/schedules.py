"""The weekly refresh."""

import dagster as dg

from geostyle.errors import GeoStyleError
from geostyle.settings import ScheduleSettings, read_settings
from geostyle_dag.refresh_jobs import refresh_job
from resources.home import Home


def weekly_refresh() -> dg.ScheduleDefinition:
    try:
        schedule = read_settings(Home.locate().settings_file).schedule
    except GeoStyleError:  # every run will say what is wrong; the UI must load to show it
        schedule = ScheduleSettings()
    return dg.ScheduleDefinition(
        name="weekly_refresh",
        job=refresh_job,
        cron_schedule=schedule.cron,
        execution_timezone=schedule.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
