from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geostyle.core.series import Panel
from geostyle.settings import FitSettings
from geostyle.trends.curve import OMEGA_MAX, CurveParams, fit_weights, seasonal_curve
from geostyle.trends.fitting import fit_curves, fit_params
from tests.helpers.homes import START, counts

T = np.arange(144.0)


def cost(params, share, n):
    residual = np.nan_to_num(seasonal_curve(params, T[: share.shape[1]]) - share)
    return (fit_weights(share, n) * residual**2).sum(axis=1)


@pytest.mark.parametrize("solver", ["batch", "scipy"])
@pytest.mark.parametrize("amplitude", [0.2, -0.2])
def test_a_planted_surge_is_recovered(solver, amplitude):
    share = (0.4 + 3e-4 * T + amplitude * np.exp(3 * np.sin(2 * np.pi / 52 * T + 1) - 3))[None]
    params = fit_params(share, np.full(share.shape, 1000.0), FitSettings(solver=solver))
    found = [params.r, params.m_cyc, params.k, params.omega, params.phi, params.m_lin, params.c_lin]
    planted = [0.5, 2 * amplitude, 3, 2 * np.pi / 52, 1, 6e-4, 0.8]
    np.testing.assert_allclose(np.ravel(found), planted, rtol=0.01)


def test_the_batch_fit_is_no_worse_than_scipy():
    table = counts("A", "B", weeks=144).with_columns(share=pl.col("k") / pl.col("n"))
    panel = Panel.from_trends(table)
    batch, scipy = (
        cost(fit_params(panel.share, panel.n, FitSettings(solver=solver)), panel.share, panel.n)
        for solver in ("batch", "scipy")
    )
    assert (batch <= 1.001 * scipy).all()


def test_a_series_under_eighteen_months_gets_a_line():
    share = (0.5 + 0.2 * np.sin(2 * np.pi / 52 * T[:70]))[None]
    params = fit_params(share, np.full(share.shape, 500.0))
    assert (params.r, params.m_cyc) == (0, 0)


@pytest.mark.parametrize("level", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("weeks", [1, 3, 144])
@pytest.mark.parametrize("n", [1.0, 100.0, np.nan])
def test_a_constant_series_is_fitted_by_its_level(level, weeks, n):
    params = fit_params(np.full((1, weeks), level), np.full((1, weeks), n))
    np.testing.assert_allclose(seasonal_curve(params, T), level, atol=1e-9)


@given(st.integers(0, 10_000), st.integers(1, 144), st.floats(0, 0.97))
def test_any_gappy_series_gets_a_finite_fit_no_worse_than_its_mean(seed, weeks, gaps):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 50, (3, weeks)).astype(float)
    share = rng.binomial(n.astype(int), rng.random((3, 1)) ** 3) / n
    share[:, 1:][rng.random((3, weeks - 1)) < gaps] = np.nan
    params = fit_params(share, n)
    assert all(np.isfinite(values).all() for values in vars(params).values())
    assert (params.omega <= OMEGA_MAX + 1e-9).all()
    weight = fit_weights(share, n)
    mean = np.average(np.nan_to_num(share), axis=1, weights=weight)
    flat = CurveParams.from_terms(mean, *np.zeros((5, 3)))
    assert (cost(params, share, n) <= cost(flat, share, n) + 1e-6).all()


def test_each_series_counts_its_weeks_from_its_own_origin():
    weeks = [START + timedelta(weeks=int(t)) for t in T]
    share = 0.3 + 0.001 * T + 0.1 * np.exp(np.sin(2 * np.pi / 52 * T) - 1)
    whole = pl.DataFrame({"week": weeks, "share": share, "n": 900, "city": "a", "attribute": "x"})
    parts = [
        whole.with_columns(value=pl.lit("early")),
        whole[20:].with_columns(value=pl.lit("late")),
    ]
    late = fit_curves(pl.concat(parts)).filter(value="late")
    assert late["origin"][0] == date(2021, 5, 24)
    params = CurveParams.of(late)
    np.testing.assert_allclose(seasonal_curve(params, T[:-20])[0], share[20:], atol=1e-3)
