"""The three ways of using the product, each on a real running Dagster."""

import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
import pytest

from geostyle_dag.instance import open_instance
from geostyle_dag.storage import POSTGRES_URL
from tests.helpers.browsers import browser_page
from tests.helpers.homes import COMMAND, counts
from tests.helpers.processes import free_port, graphql, is_up, running, wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def statuses(home, job):
    with open_instance(home.workspace()) as instance:
        return [run.status.value for run in instance.get_runs(dg.RunsFilter(job_name=job))]


def test_a_city_materialized_in_the_browser_reaches_the_database(home):
    home.write("counts/a.csv", counts("Oslo", "Rome"))
    home.refresh()
    home.write("counts/a.csv", counts("Oslo", "Rome", weeks=35))
    home.configure("[schedule]\nsettle_seconds = 3600")
    port = free_port()
    with running([COMMAND, "ui", "--home", home.root, "--port", port]), browser_page() as page:
        wait_until(lambda: is_up(port))
        page.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), lambda route: route.abort())
        page.goto(f"http://127.0.0.1:{port}/assets/events?view=partitions&partition=rome")
        page.get_by_role("button").filter(has_text="Materialize").first.click()
        page.get_by_role("button").filter(has_text="Launch").last.click()
        wait_until(lambda: statuses(home, "__ASSET_JOB") in (["SUCCESS"], ["FAILURE"]))
        assert statuses(home, "__ASSET_JOB") == ["SUCCESS"]
        weeks = "SELECT count(DISTINCT week) FROM trends GROUP BY city ORDER BY city"
        wait_until(lambda: home.column(weeks) == [30, 35])
        for name in ("counts", "trends", "events"):
            node = f'assetNodes(assetKeys: [{{path: ["{name}"]}}])'
            synced = graphql(port, f"{{ {node} {{ staleStatusByPartition }} }}")["assetNodes"]
            assert synced == [{"staleStatusByPartition": ["FRESH", "FRESH"]}]


def compose(*arguments, password="x", home=""):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    environment = os.environ | {"POSTGRES_PASSWORD": password, "GEOSTYLE_HOME": home}
    return subprocess.run([*command, *arguments], cwd=ROOT, env=environment, capture_output=True)


def services(profile, **options):
    configuration = compose("--profile", profile, "config", "--format", "json", **options)
    return json.loads(configuration.stdout)["services"]


@pytest.mark.parametrize(
    ("home", "expected"),
    [("", ROOT / "geostyle-home"), ("my-home", ROOT / "my-home"), ("/srv/home", "/srv/home")],
)
def test_compose_mounts_the_home_as_a_directory(home, expected):
    mount = services("cpu", home=home)["daemon"]["volumes"][0]
    assert (mount["type"], mount["source"]) == ("bind", str(expected))


def test_compose_services_do_not_build_the_same_tag():
    built = [service for service in services("cpu").values() if "build" in service]
    assert [service.get("image") for service in built] == [None] * 3


def test_the_compose_file_is_valid_and_closed_by_default():
    assert b"POSTGRES_PASSWORD" in compose("config", password="").stderr
    ports = [port for service in services("gpu").values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]
    assert all("healthcheck" in service for service in services("cpu").values())


@contextmanager
def postgres(password):
    programs = (
        max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        or Path(shutil.which("initdb")).parent
    )
    user, port = {"user": "postgres"} if os.geteuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, "postgres")
        options = ["-U", "geostyle", "--pwfile", "password", "-A", "scram-sha-256"]
        subprocess.run([programs / "initdb", "data", *options], cwd=folder, check=True, **user)
        with running(
            [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""],
            cwd=folder,
            **user,
        ):
            wait_until(
                lambda: (
                    not subprocess.call(
                        [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
                    )
                )
            )
            yield f"postgresql://geostyle@127.0.0.1:{port}/postgres"


def test_the_compose_processes_backfill_a_new_city_and_keep_the_schedule(photo_home, monkeypatch):
    home, stack, (web, code) = photo_home, services("cpu"), (free_port(), free_port())
    local = {"0.0.0.0": "127.0.0.1", "3000": web, "4000": code, "code:4000": f"127.0.0.1:{code}"}

    def here(command):
        return [
            COMMAND.with_name(command[0]),
            *(str(local.get(part, part)) for part in command[1:]),
        ]

    def computed(*stages):
        return home.materializations(*stages)

    with ExitStack() as servers:
        monkeypatch.setenv("PGPASSWORD", password := secrets.token_hex())
        monkeypatch.setenv(POSTGRES_URL, servers.enter_context(postgres(password)))
        monkeypatch.setenv("GEOSTYLE_HOME", str(home.root))
        monkeypatch.setenv("DAGSTER_HOME", str(home.dagster))
        home.configure('[schedule]\nsettle_seconds = 3\ncron = "0 0 29 2 *"')
        home.write("counts/a.csv", counts("Oslo", "Paris", "Rome"))
        home.refresh()
        before = computed("trends", "fits")
        code_server = servers.enter_context(ExitStack())
        code_server.enter_context(running(here(stack["code-cpu"]["command"])))
        for name in ("webserver", "daemon"):
            servers.enter_context(running(here(stack[name]["command"])))
        wait_until(lambda: is_up(web))

        home.photos("Barcelona", weeks=2)
        wait_until(lambda: "barcelona" in home.column("SELECT city FROM cities"))
        assert {city for _, city in computed("trends", "fits") - before} == {"barcelona"}
        host_environment = {name: text for name, text in os.environ.items() if name != POSTGRES_URL}
        home.report.unlink()  # so that the host's refresh opens its own instance, on SQLite
        home.command("refresh", env=host_environment, check=True)
        assert (home.dagster / "history/runs.db").exists()
        for name in ("code-cpu", "daemon"):
            wait_until(
                lambda name=name: not subprocess.call(here(stack[name]["healthcheck"]["test"][1:]))
            )

        home.write("counts/a.csv", counts("Oslo", "Paris", "Rome", weeks=33))
        assets = " ".join(f'{{path: ["{name}"]}}' for name in ("trends", "fits", "events"))
        parameters = f'{{assetSelection: [{assets}], partitionNames: ["oslo", "paris", "rome"]}}'
        graphql(
            web,
            f"mutation {{ launchPartitionBackfill(backfillParams: {parameters}) {{ __typename }} }}",
        )
        backfills = (
            "{ partitionBackfillsOrError { ... on PartitionBackfills { results { status } } } }"
        )
        wait_until(lambda: "COMPLETED_SUCCESS" in str(graphql(web, backfills)))
        wait_until(lambda: home.column("SELECT count(DISTINCT week) FROM trends") == [33])

        home.photos("Barcelona", weeks=3)
        home.configure('[schedule]\nsettle_seconds = 3\ncron = "* * * * *"')
        code_server.close()
        code_server.enter_context(running(here(stack["code-cpu"]["command"])))
        wait_until(lambda: "SUCCESS" in statuses(home, "refresh_job"))
        assert home.facts("embeddings", "barcelona")["images embedded"] == 5
        assert home.column("SELECT count(*) FROM people") == [15]
