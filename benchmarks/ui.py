"""A run launched as Dagster's UI launches it, on a running `geostyle ui`."""

from subprocess import DEVNULL

from benchmarks.harness import timed
from tests.helpers.homes import COMMAND
from tests.helpers.processes import free_port, graphql, is_up, running, wait_until

LAUNCH = """mutation { launchRun(executionParams: {
    selector: {repositoryLocationName: "%s", repositoryName: "%s", jobName: "cities_job"},
    executionMetadata: {tags: [{key: "dagster/partition", value: "%s"}]}
}) { __typename } }"""


def from_the_ui(home, city, change):
    """Seconds from the launch to the city's results, and to the new report, after `change()`."""
    home.settings_file.write_text("[schedule]\nsettle_seconds = 3600")
    port = free_port()

    def succeeded():
        runs = '{ runsOrError(filter: {pipelineName: "cities_job", statuses: SUCCESS}) '
        return graphql(port, runs + "{ ... on Runs { count } } }")["runsOrError"]["count"]

    with running(
        [COMMAND, "ui", "--home", home.root, "--port", port], stdout=DEVNULL, stderr=DEVNULL
    ):
        (repository,) = wait_until(lambda: is_up(port))
        runs, report = succeeded(), home.report.stat().st_mtime
        change()
        graphql(port, LAUNCH % (repository["location"]["name"], repository["name"], city))
        run = timed(wait_until, lambda: succeeded() > runs)[1]
        published = timed(wait_until, lambda: home.report.stat().st_mtime > report)[1]
    return {"a city from the UI": run, "and until the report": run + published}
