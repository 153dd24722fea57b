"""Refreshes of homes that have counts alone, through real Dagster runs."""

import shutil
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from assets.core.stage import Phase
from geostyle.demo.counts import PlantedEvent
from geostyle.tables import PUBLIC
from tests.helpers.homes import START, TestHome, counts

STAGES = ("counts", "trends", "fits", "events")


def test_every_table_is_there_as_defined_even_with_no_inputs(home):
    home.refresh()
    for table in PUBLIC:
        described = home.frame(f"DESCRIBE {table.name}").select("column_name", "column_type").rows()
        assert described == [(column.name, column.sql_type) for column in table.columns]
        assert home.frame(f"FROM {table.name}").is_empty()


def test_only_the_changed_city_and_stages_are_recomputed(home):
    table = counts("Oslo", "Paris", "Rome")
    home.write("counts/all.csv", table)
    home.refresh()
    first = home.materializations(*STAGES)
    assert len(first) == 12

    home.write("counts/all.csv", table.reverse())
    assert Phase.CITY not in home.refresh().updated
    halved = pl.when(pl.col("city") == "Paris").then(pl.col("k") // 2).otherwise("k")
    home.write("counts/all.csv", table.with_columns(k=halved))
    home.refresh()
    second = home.materializations(*STAGES)
    assert set(second - first) == {(stage, "paris") for stage in STAGES}

    home.configure("[fit]\ncycle_gain = 0.2")
    home.refresh()
    assert {stage for stage, _ in home.materializations(*STAGES) - second} == {"fits"}
    assert home.refresh().updated == {}


def test_a_broken_file_holds_back_only_its_own_cities(home):
    home.write("counts/oslo.csv", counts("Oslo"))
    home.write("counts/rome.csv", counts("Rome"))
    home.refresh()
    home.write("counts/oslo.csv", counts("Oslo", weeks=31).drop("n"))
    home.write("counts/rome.csv", counts("Rome", weeks=31))
    for _ in range(2):
        (failure,) = home.refresh(failing=True).failures
        assert "inputs/counts/oslo.csv: there is no column `n`" in failure
    weeks = "SELECT count(DISTINCT week) FROM trends GROUP BY city ORDER BY city"
    assert home.column(weeks) == [30, 31]
    assert home.column("SELECT source FROM rejected") == ["inputs/counts/oslo.csv"]
    home.write("counts/oslo.csv", counts("Oslo", weeks=32))
    home.refresh()
    assert home.column(weeks) == [32, 31]


def test_a_large_loss_waits_for_leave(home):
    home.write("counts/a.csv", counts("Oslo", "Rome"))
    gone = home.write("counts/b.csv", counts("Paris"))
    home.refresh()
    gone.unlink()
    home.write("counts/a.csv", pl.concat([counts("Oslo", weeks=25), counts("Rome", weeks=20)]))
    failures = home.refresh(failing=True).failures
    assert sorted(failure.split(":")[0] for failure in failures) == ["paris", "rome"]
    assert "--allow-removals" in failures[0]
    weeks = "SELECT city, count(DISTINCT week) FROM trends GROUP BY city ORDER BY city"
    assert home.frame(weeks).rows() == [("oslo", 25), ("paris", 30), ("rome", 30)]
    assert home.refresh(allow_removals=True).removed == ["paris"]
    assert home.frame(weeks).rows() == [("oslo", 25), ("rome", 20)]
    for table in ("cities", "fits", "forecasts", "forecast_history"):
        assert "paris" not in home.column(f"SELECT city FROM {table}")


def test_the_last_file_wins_and_the_log_says_so(home):
    home.write("counts/a.csv", counts("Oslo"))
    home.write("counts/b.csv", counts("Oslo", weeks=1).with_columns(k=0))
    run = home.command("refresh")
    assert "inputs/counts/b.csv replaces 5 rows of inputs/counts/a.csv" in run.stderr
    assert home.column(f"SELECT DISTINCT share FROM trends WHERE week = '{START}'") == [0]


def test_an_impossible_date_is_rejected_until_it_comes(home):
    odd = counts("Oslo", weeks=1).head(1)
    days = [date(1970, 1, 1), START + timedelta(weeks=60)]
    home.write(
        "counts/a.csv", pl.concat([counts("Oslo"), *(odd.with_columns(week=day) for day in days)])
    )
    for name in (".DS_Store", "Thumbs.db", "~$book.xlsx"):
        home.write(f"counts/{name}", "\0")
    home.refresh(today=START + timedelta(weeks=40))
    assert home.column("SELECT count(DISTINCT week) FROM trends") == [30]
    assert [reason[:15] for reason in home.column("SELECT reason FROM rejected")] == [
        "impossible date"
    ] * 2
    home.refresh(today=START + timedelta(weeks=61))
    assert home.column("SELECT max(week) FROM trends") == days[1:]


def test_an_open_notebook_and_a_leftover_log_do_no_harm(home):
    home.write("counts/a.csv", counts("Oslo"))
    home.refresh()
    shutil.copy(home.database, copy := home.root.parent / "copy.duckdb")
    with duckdb.connect(home.database, read_only=True) as notebook:
        home.write("counts/b.csv", counts("Rome"))
        (home.root / "geostyle.duckdb.wal").write_bytes(b"left over")
        assert home.command("refresh").returncode == 0
        assert notebook.sql("SELECT city FROM cities").fetchall() == [("oslo",)]
    assert home.column("SELECT city FROM cities") == ["oslo", "rome"]
    with duckdb.connect(copy) as elsewhere:
        assert elsewhere.sql("SELECT count(*) FROM fits").fetchall() == [(5,)]
    home.database.unlink()
    assert list(home.refresh().updated) == [Phase.PUBLISH]
    assert home.database.exists()


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_any_sequence_of_changes_ends_as_a_fresh_build_does(home, tmp_path, seed):
    rng = np.random.default_rng(seed)
    for step in range(6):
        name = f"counts/{rng.integers(3)}.csv"
        cities = rng.choice(["Oslo", "Kyiv", "Kiev", "Rome"], 1).tolist() + ["Lima"] * (step % 2)
        spikes = [
            PlantedEvent(c, "wearing_hat", "Yes", [START + timedelta(weeks=9)], 0.4) for c in cities
        ]
        home.write(
            name, counts(*cities, weeks=int(rng.integers(15, 100)), seed=step, events=spikes)
        )
        action = rng.choice(["keep", "remove", "break"], p=[0.6, 0.2, 0.2]) if step < 5 else "keep"
        if action == "break":
            home.write(name, "city,week\n")
            home.refresh(allow_removals=True, failing=True)
        if action != "keep":
            (home.inputs / name).unlink()
        home.refresh(allow_removals=True)
    fresh = TestHome(tmp_path / "fresh")
    shutil.copytree(home.inputs, fresh.inputs, dirs_exist_ok=True)
    fresh.refresh()
    assert all(home.results())
    assert home.results() == fresh.results()
