from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from geostyle.core.series import Panel
from geostyle.demo.counts import PlantedEvent, simulated_counts
from geostyle.forecasts.backtests import as_in_table_2, backtest, summary
from geostyle.forecasts.driver import FORECASTERS, forecast_band
from geostyle.forecasts.history import History
from geostyle.forecasts.insights import movers, region_trends, seasons
from geostyle.trends.fitting import fit_curves
from tests.helpers.homes import START

LATITUDES = {"n1": 55, "n2": 48, "n3": 40, "n4": 35, "s1": -38, "s2": -33}
CITIES = pl.DataFrame({"city": list(LATITUDES), "latitude": [*map(float, LATITUDES.values())]})


def week(number):
    return START + timedelta(weeks=number)


def trends(weeks=156, attributes=("multiple_layers", "sleeve_length", "wearing_jacket"), **options):
    table = simulated_counts(LATITUDES, START, weeks, **options)
    return table.filter(pl.col("attribute").is_in(attributes)).with_columns(
        share=pl.col("k") / pl.col("n")
    )


def history(table):
    return History.from_panel(Panel.from_trends(table), CITIES)


def test_the_default_beats_the_cheap_baselines_with_honest_intervals():
    errors = summary(backtest(history(trends(200)), ["default", "seasonal_naive", "last"])).filter(
        horizon=26
    )
    mae, coverage = (dict(errors.select("model", name).rows()) for name in ("mae", "coverage"))
    assert mae["default"] < 0.85 * mae["seasonal_naive"] < mae["last"]
    assert 0.85 < coverage["default"] < 0.96


@pytest.mark.parametrize("model", FORECASTERS)
def test_every_model_copes_with_short_gappy_constant_and_zero_series(model):
    rng, share = np.random.default_rng(0), np.full((7, 90), np.nan)
    share[0], share[1], share[2] = 0, 1, rng.random(90)
    share[3, -1], share[4, 10:13], share[5, ::9], share[6, [0, -1]] = 0.5, 0.2, rng.random(10), 0.3
    series = pl.DataFrame({"city": "a", "attribute": "x", "value": list("abcdefg")})
    band = forecast_band(History.from_panel(Panel(series, START, share, 0 * share + 50)), model)
    assert band.share.shape == (7, 26)
    assert (
        (band.low >= 0) & (band.low <= band.share) & (band.share <= band.high) & (band.high <= 1)
    ).all()
    if model != "cyclic":  # Eq. 3 alone cannot be flat
        np.testing.assert_allclose(
            band.share[[0, 1, 3]], [[0] * 26, [1] * 26, [0.5] * 26], atol=0.01
        )


@pytest.mark.parametrize("model", ["ar", "var", "sinusoid", "sinusoid_linear", "cyclic", "curve"])
def test_the_seasonal_rows_of_table_2_beat_the_mean(model):
    layers = history(trends(attributes=["multiple_layers"]))
    errors = summary(backtest(layers, [model, "mean"], [26], intervals=False)).filter(horizon=26)
    mae = dict(errors.select("model", "mae").rows())
    assert mae[model] < mae["mean"]


def test_altering_the_future_changes_no_backtest_forecast(monkeypatch):
    made = []
    monkeypatch.setattr(
        "geostyle.forecasts.backtests.forecast_band",
        lambda *a: made.append(forecast_band(*a)) or made[-1],
    )
    whole = history(trends().filter((pl.col("city") != "n1") | (pl.col("week") > week(110))))
    altered = whole.share.copy()
    altered[:, -26:] = 1 - altered[:, -26:]
    errors = [
        summary(backtest(h, ["default"], [26]))["mae"].min()
        for h in (whole, replace(whole, share=altered))
    ]
    assert errors[1] > 3 * errors[0]
    np.testing.assert_array_equal(*([*vars(band).values()] for band in made))


def test_forecasts_of_an_attribute_sum_to_one():
    known = history(trends(attributes=["sleeve_length"]))
    np.testing.assert_allclose(forecast_band(known).share.reshape(6, 3, 26).sum(axis=1), 1)


@pytest.mark.parametrize("city", ["n2", "s1"])
def test_a_young_city_is_forecast_better_with_its_neighbours(city):
    table = trends(182).filter((pl.col("city") != city) | (pl.col("week") >= week(144)))
    if city == "s1":  # only the other hemisphere can lend
        table = table.filter(pl.col("city") != "s2")
    whole = history(table)
    rows, past = whole.until(whole.last.max() - 26)
    own = np.flatnonzero(past.series["city"] == city)
    truth = whole.after(rows[own], past.last[own])
    together, alone = forecast_band(past).share[own], forecast_band(past[own]).share
    assert abs(together - truth).mean() < 0.8 * abs(alone - truth).mean()


def test_an_unfinished_week_and_a_one_off_event_do_not_mislead():
    plain = trends()
    last = pl.col("week") == week(155)
    partial = plain.with_columns(
        n=pl.when(last).then(12).otherwise("n"), share=pl.when(last).then(0.9).otherwise("share")
    )
    spiked = trends(
        events=[PlantedEvent(c, "wearing_jacket", "Yes", [week(115)], 0.6) for c in LATITUDES]
    )
    usual = forecast_band(history(plain)).share
    for table in (partial, spiked):
        assert abs(forecast_band(history(table)).share - usual).max() < 0.05


def test_the_papers_protocol_trims_five_weeks_and_moves_k_off_its_ends():
    trimmed = as_in_table_2(history(trends(40).with_columns(share=0.0, n=100)))
    assert (trimmed.share.shape[1], trimmed.dates()[0]) == (30, week(34))
    assert (trimmed.share == 0.01).all()


def test_the_hemispheres_peak_half_a_year_apart():
    found = seasons(fit_curves(trends())).filter(value="Multiple layers")
    apart = (
        abs(np.angle(np.exp(1j * np.subtract.outer(*[found["phase"].to_numpy()] * 2)))) * 26 / np.pi
    )
    south = (found["city"].str.head(1) == "s").to_numpy()
    assert found.height == 6
    assert (apart[south[:, None] == south] < 4).all()
    assert (apart[south[:, None] != south] > 22).all()


def test_a_riser_is_told_from_its_season():
    table = trends().with_columns(
        share=0.3 + 0.2 * ((pl.col("week") - START).dt.total_days() / 58.13).sin()
    )
    noise = pl.Series(np.random.default_rng(0).normal(0, 0.01, table.height))
    rises = (pl.col("city") == "n1") & (pl.col("value") == "Yes") & (pl.col("week") > week(130))
    found = movers(history(table.with_columns(pl.col("share") + noise + 0.05 * rises))).filter(
        "significant"
    )
    assert found.select("city", "value", "direction").rows() == [("n1", "Yes", "rising")]


def test_regions_pool_people_and_leave_out_styles():
    rows = {
        "city": ["a", "b", "c", "a"],
        "attribute": ["x", "x", "x", "style"],
        "n": [100, 300, 600, 100],
    }
    table = pl.DataFrame(rows | {"share": [0.2, 0.6, 0.0, 1.0], "value": "v", "week": START})
    cities = pl.DataFrame({"city": ["a", "b", "c"], "continent": ["Asia", "Asia", None]})
    assert region_trends(table, cities).sort("city").select("city", "n", "share").rows() == [
        ("Asia", 400, 0.5),
        ("World", 1000, 0.2),
    ]


def test_a_share_of_next_to_nobody_does_not_blow_up_the_percentage_error():
    rare = pl.when(pl.col("week") > week(100)).then(1e-9).otherwise(0.01)
    table = trends().with_columns(share=rare, n=100)
    errors = backtest(history(table), ["mean"], intervals=False).filter(horizon=26)
    assert errors["mape"].is_between(50, 100).all()
