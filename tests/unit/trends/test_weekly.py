from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from geostyle.trends.health import fall_in_volume, thin_weeks
from geostyle.trends.weekly import count_trends, photo_trends
from tests.helpers.homes import counts

VALUES = pl.DataFrame({"city": ["a"], "attribute": ["hat"], "value": ["Yes"]})


def test_a_week_holds_the_mean_probability_from_monday_to_sunday():
    times = [datetime(2024, 1, 1), datetime(2024, 1, 7, 23, 59), datetime(2024, 1, 8)]
    people = pl.DataFrame({"taken_at": times, "user": [None, "x", "y"]})
    trends = photo_trends(people, np.array([[0.25], [0.75], [1.0]]), VALUES, 3).sort("week")
    expected = [(date(2024, 1, 1), 2, 0.5), (date(2024, 1, 8), 1, 1.0)]
    assert trends.select("week", "n", "share").rows() == expected


def test_a_prolific_user_weighs_the_cap_in_the_capped_columns_only():
    people = pl.DataFrame({"taken_at": datetime(2024, 1, 2), "user": ["spam"] * 30 + [None] * 7})
    (row,) = photo_trends(people, np.array([[1.0]] * 30 + [[0.0]] * 7), VALUES, 3).to_dicts()
    assert (row["n"], row["share"]) == (37, pytest.approx(30 / 37))
    assert (row["capped_n"], row["capped_share"]) == pytest.approx((10, 0.3))


@pytest.mark.parametrize("k", [0, 7, 40])
def test_the_interval_is_wilsons(k):
    row = count_trends(pl.DataFrame({"share": [k / 40], "n": [40]}))
    assert row.select("low", "high").row(0) == pytest.approx(
        binomtest(k, 40).proportion_ci(method="wilson")
    )


def test_thin_and_shrinking_cities_are_warned_of():
    table = counts("A")
    assert not thin_weeks(table) and not fall_in_volume(table)
    assert "under 30" in thin_weeks(table.with_columns(n=5))
    late = pl.col("week") >= table["week"].unique().sort()[-2]
    assert "at most 9" in fall_in_volume(table.with_columns(n=pl.when(late).then(9).otherwise("n")))
