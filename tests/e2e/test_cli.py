import os
import subprocess
import sys

import polars as pl
import pytest
from PIL import Image

from tests.helpers.homes import COMMAND, TestHome, counts


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = TestHome(tmp_path_factory.mktemp("cli"))
    hostile = counts("Rome").with_columns(attribute=pl.lit("[red]x"), value="=" + pl.col("value"))
    home.write("counts/a.csv", pl.concat([counts("São Paulo"), hostile]))
    home.refresh()
    return home


def test_the_command_works_beside_a_users_own_assets_py(tmp_path):
    (tmp_path / "assets.py").write_text("raise SystemExit('the wrong assets')")
    environment = {key: value for key, value in os.environ.items() if key != "GEOSTYLE_HOME"}
    for command in ("init", "refresh"):
        subprocess.run([COMMAND, command], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "geostyle-home/geostyle.duckdb").exists()


def test_a_refresh_with_nothing_to_do_imports_neither_dagster_nor_torch(built):
    script = "import sys, atexit; atexit.register(lambda: print({'dagster', 'torch'} & set(sys.modules)));"
    script += "from geostyle_dag.cli.app import app; app()"
    run = subprocess.run(
        [sys.executable, "-c", script, "refresh", "--home", built.root],
        capture_output=True,
        text=True,
    )
    assert run.stdout.startswith("Everything is up to date.")
    assert run.stdout.endswith("set()\n")


def test_query_prints_and_exports_users_text_as_text(built, tmp_path):
    sql = (
        "SELECT DISTINCT attribute, value, -1 AS k, [1, 2] AS list FROM trends WHERE value = '=No'"
    )
    assert "[red]x" in built.command("query", sql).stdout
    for name in ("out.csv", "out.parquet"):
        assert built.command("query", sql, "--output", tmp_path / name).returncode == 0
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == '[red]x,\'=No,-1,"[1, 2]"'
    assert pl.read_parquet(tmp_path / "out.parquet")["value"].item() == "=No"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("query", "FROM nothing"), "nothing does not exist"),
        (("query", "DROP TABLE trends"), "read-only"),
        (("refresh", "--city", "Atlantis"), "The cities are: rome, sao-paulo"),
        (("demo",), "inputs of your own"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(built, arguments, message):
    run = built.command(*arguments)
    assert run.returncode == 1
    assert message in run.stderr
    assert "Traceback" not in run.stderr


def test_one_city_can_be_refreshed_and_status_shows_the_rest_as_stale(home):
    home.write("counts/a.csv", counts("São Paulo", "Rome"))
    assert home.command("refresh", "--city", "sao paulo").returncode == 0
    assert home.column("SELECT name FROM cities") == ["São Paulo"]
    lines = {line.split()[0]: line for line in home.command("status").stdout.splitlines() if line}
    assert "never" in lines["rome"]
    assert "5 trends" in lines["sao-paulo"]
    assert "nothing" in lines["sao-paulo"]


def test_refresh_and_status_count_the_photos_that_have_no_date(home):
    home.write("counts/a.csv", counts("Paris"))
    folder = home.inputs / "photos/Paris"
    folder.mkdir()
    for name in ("a.jpg", "b.jpg"):
        Image.new("RGB", (8, 8)).save(folder / name)
    assert "Rejected photos, rows or files: 2." in home.command("refresh").stdout
    lines = [line.split() for line in home.command("status").stdout.splitlines()]
    assert [cells[-1] for cells in lines if cells[:1] == ["paris"]] == ["2"]
