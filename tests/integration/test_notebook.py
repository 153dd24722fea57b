from datetime import timedelta

import polars as pl
from polars.testing import assert_frame_equal

from geostyle import notebook
from geostyle.demo.counts import PlantedEvent
from tests.helpers.homes import START, counts


def test_a_frame_gives_what_a_home_does(home):
    spike = PlantedEvent("São Paulo", "wearing_hat", "Yes", [START + timedelta(weeks=9)], 0.4)
    table = counts("São Paulo", "Rome", events=[spike])
    home.write("counts/a.csv", table)
    home.refresh()
    results = notebook.Results(home.root)
    for function, name in (
        (notebook.fit, "fits"),
        (notebook.forecast, "forecasts"),
        (notebook.find_events, "events"),
    ):
        stored = results.table(name)
        assert stored.height
        assert_frame_equal(function(table.to_pandas()), stored, check_dtypes=False)
    chart = results.plot("São Paulo", "wearing_hat", "Yes").to_dict()
    assert sorted(map(len, chart["datasets"].values())) == [26, 30]
    assert results.query("SELECT ? AS x", "it's").equals(pl.DataFrame({"x": ["it's"]}))
