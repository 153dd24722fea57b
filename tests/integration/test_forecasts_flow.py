from datetime import date, timedelta

import pytest

from geostyle.demo.counts import PlantedEvent
from geostyle.forecasts.driver import FORECASTERS
from tests.helpers.homes import START, counts


def test_each_weeks_forecast_is_kept_and_backtests_are_monthly(home):
    table, scored = counts("Oslo", weeks=70), []
    for weeks in (60, 61, 64):
        home.write("counts/a.csv", table.filter(table["week"] < START + timedelta(weeks=weeks)))
        home.refresh()
        scored += home.column("SELECT DISTINCT made_from FROM backtest_errors")
    made = [START + timedelta(weeks=weeks) for weeks in (59, 60, 63)]
    assert home.column("SELECT DISTINCT made_from FROM forecast_history ORDER BY 1") == made
    assert scored == [made[0], made[0], made[2]]
    assert home.frame("SELECT count(*), min(week) FROM forecasts").row(0) == (
        5 * 26,
        START + timedelta(weeks=64),
    )
    assert home.column("SELECT horizon FROM backtests WHERE model = 'default' ORDER BY 1") == [
        1,
        26,
    ]

    home.write("counts/a.csv", table.filter(table["week"] <= made[2]).with_columns(k=1, n=2))
    home.refresh()
    assert home.column("SELECT max(mae) FROM backtests WHERE model = 'last'") == [0]

    home.write("counts/a.csv", table)
    home.configure('[forecast]\nmodel = "last"')
    home.refresh()
    assert home.column("SELECT count(DISTINCT share) FROM forecasts WHERE value = 'Yes'") == [1]


@pytest.mark.slow
def test_a_festival_that_follows_the_moon_is_put_back_and_the_studies_run(home):
    festivals = [date(2021, 2, 8), date(2022, 1, 31), date(2023, 1, 16)]
    events = [PlantedEvent("Singapore", "wearing_hat", "Yes", festivals, 0.4)]
    home.write("counts/a.csv", counts("Singapore", weeks=150, events=events))
    for job in ("retention", "table2"):
        assert home.command("run", job).returncode == 0
    assert home.column("SELECT arg_max(week, share) FROM forecasts WHERE value = 'Yes'") == [
        date(2024, 2, 5)
    ]
    assert (
        home.column(
            "SELECT max(abs(s - 1)) FROM (SELECT sum(share) s FROM forecasts GROUP BY attribute, week)"
        )[0]
        < 1e-6
    )
    assert home.column("SELECT retention FROM events WHERE annual") == [1]
    assert set(home.column("SELECT model FROM table2")) == set(FORECASTERS)
    assert home.refresh().updated == {}
