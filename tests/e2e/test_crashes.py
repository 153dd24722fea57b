import resource
import shutil
import signal
import subprocess

import dagster as dg
import polars as pl
import pytest

from geostyle_dag.instance import open_instance
from tests.helpers.crashes import kill_refresh_at
from tests.helpers.homes import COMMAND, TestHome, counts

pytestmark = pytest.mark.slow

CITIES = ("Oslo", "Paris", "Rome", "Lima")


def undisturbed(home):
    fresh = TestHome(home.root.parent / "fresh")
    for prompt_cache in home.store.glob("cache/texts-*"):
        (fresh.store / "cache").mkdir(parents=True)
        shutil.copy(prompt_cache, fresh.store / "cache")
    shutil.copytree(home.inputs, fresh.inputs, dirs_exist_ok=True)
    fresh.refresh()
    return fresh.results()


def refreshing(home, **options):
    return subprocess.Popen([COMMAND, "refresh", "--home", home.root], **options)


WRITE_POINTS = {
    "an input's rows": "store/pieces/*",
    "the index of inputs": "store/tables/sources/*",
    "Dagster's configuration": "dagster/dagster.yaml",
    "the invalidation of a record": "store/receipts/counts/oslo.json",
    "the people of a city, after they are embedded": "store/tables/embedded/*",
    "the second table of one asset": "store/tables/scored_values/*",
    "the trends of the second city": "store/tables/trends/paris.*",
    "the record of an asset whose tables are written": "store/receipts/trends/lisbon.json",
    "the forecast history, after the forecasts": "store/tables/forecast_history/*",
    "the database": "geostyle.duckdb",
    "the report's data": "report/data/overview.js",
}


def test_kill_at_each_write_point_leaves_valid_tables_and_the_same_result(photo_home):
    home = photo_home
    home.write("counts/a.csv", counts(*CITIES))
    home.refresh()
    home.photos(weeks=4, people=12)
    for index, pattern in enumerate(WRITE_POINTS.values()):
        home.write("counts/a.csv", counts(*CITIES, weeks=31 + index))
        kill_refresh_at(home, pattern)
        assert set(
            home.column("SELECT count(*) % 5 FROM trends WHERE city != 'lisbon' GROUP BY city")
        ) == {0}
        for path in home.store.glob("tables/*/*.parquet"):
            pl.read_parquet(path)
    home.write("counts/a.csv", counts(*CITIES, weeks=60))
    home.refresh()
    assert home.results() == undisturbed(home)
    with open_instance(home.workspace()) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))


def test_writes_that_fail_for_lack_of_room_lose_nothing(home):
    home.write("counts/a.csv", counts(*CITIES))
    home.refresh()
    before = home.results()
    home.write("counts/a.csv", counts(*CITIES, weeks=90))
    for room in (0, 4_000, 1_000_000):

        def limited(room=room):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        run = home.command("refresh", preexec_fn=limited)
        assert run.returncode == 1
        assert home.results() == before
    home.refresh()
    assert home.results() == undisturbed(home)


def test_two_refreshes_at_once_do_the_work_once(home):
    home.write("counts/a.csv", counts(*CITIES))
    assert [process.wait() for process in [refreshing(home), refreshing(home)]] == [0, 0]
    assert set(home.materializations("trends").values()) == {1}
    assert home.results() == undisturbed(home)
