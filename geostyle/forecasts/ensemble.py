"""The default forecaster: Gaussian processes, averaged with a decomposition that boosted trees,
trained on the past of all series together, correct."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import YEAR
from geostyle.core.statistics import nan_median, running_median
from geostyle.forecasts.decomposition import SEASONAL_WEEKS, Decomposition, decomposed
from geostyle.forecasts.history import HORIZON, Forecast, History, LogScale, filled
from geostyle.forecasts.processes import process_forecast

_LONGEST = 6 * 52
_TRAINING_ROWS, _FEWEST_ROWS = 50_000, 5000
_SPIKE = 6.0  # deviations above the weeks around it
_CLIMATE_DEGREES = 12.0
_UNKNOWN_LATITUDE_WEIGHT = 0.05
_MAX_RESIDUAL = 1.0  # in units of a series' scale; clipping makes the squared loss robust to spikes


def ensemble(history: History, learn: bool = True) -> Forecast:
    share, n = history.share[:, -_LONGEST:], history.n[:, -_LONGEST:]
    share = np.where(
        np.isnan(share).all(axis=1, keepdims=True), filled(history.share)[:, -1:], share
    )
    weeks, scale = np.minimum(history.weeks, _LONGEST), LogScale.of(share)
    observed = scale.forward(share)
    z = _cleaned(observed, n)
    old = np.flatnonzero(weeks >= SEASONAL_WEEKS)
    season: FloatArray = np.zeros((len(z), 52))
    if len(old):
        own = _seasonal(decomposed(filled(z[old]), weeks[old]).season, z.shape[1])
        z[old] = own + filled(z[old] - own)  # a gap follows the season, not a straight line
        parts = decomposed(z[old], weeks[old])
        season = _borrow_seasons(history, old, parts.season)
    rest = filled(z - _seasonal(season, z.shape[1]))
    mean, spread = process_forecast(rest, weeks)
    mean = np.where(weeks[:, None] < SEASONAL_WEEKS, _with_momentum(mean, rest), mean)
    mean += season[:, :HORIZON]
    if len(old):
        correction = _learnt(z[old], observed[old], weeks[old], parts) if learn else 0
        mean[old] = (mean[old] + parts.forecast + correction) / 2
    return Forecast(_coherent(scale.back(mean), history), spread)


def _with_momentum(mean: FloatArray, z: FloatArray) -> FloatArray:
    """A young series cannot tell a swing from a season under way, so this hedges between them:
    half of it stays at its last value, and its recent slope fades out."""
    z, ahead = np.pad(z, ((0, 0), (9, 0)), "edge"), np.arange(HORIZON)
    slope = (z[:, -3:].mean(axis=1) - z[:, -9:-6].mean(axis=1))[:, None] / 6
    return (
        mean + 0.5 * 0.97**ahead * (z[:, -1:] - mean) + 0.5 * slope * np.cumsum(0.8 ** (ahead + 1))
    )


def _cleaned(z: FloatArray, n: FloatArray) -> FloatArray:
    """Thin weeks lean on their neighbours, and spikes that other years lack are masked."""
    usual = running_median(z)
    excess = (z - usual) * np.fmin(np.sqrt(n / (0.7 * nan_median(n)[:, None])), 1)
    deviation = 1.05 * np.nan_to_num(nan_median(abs(np.diff(z, axis=1, prepend=np.nan))))[:, None]
    gap = abs(np.subtract.outer(*[np.arange(z.shape[1])] * 2))
    anniversary = ((gap > 26) & (abs(gap - YEAR * np.round(gap / YEAR)) < 1.5)).astype(np.float32)
    recurs = (excess > _SPIKE / 3 * deviation) @ anniversary > 0
    untested = ~np.isnan(z) @ anniversary == 0
    one_off = (excess > _SPIKE * deviation) & ~recurs & ~untested
    return usual + np.where(one_off, 0, excess)


def _seasonal(season: FloatArray, width: int) -> FloatArray:
    """A season that starts next week, over the last `width` weeks."""
    return season[:, np.minimum(np.round(np.arange(-width, 0) % YEAR), 51).astype(int)]


def _borrow_seasons(history: History, old: IntArray, seasons: FloatArray) -> FloatArray:
    """For each young series, the season of the same value in cities of a like latitude.

    A city across the equator lends its season half a year later. Old series get zeros.
    """
    table = history.series.with_row_index("row").with_columns(
        last=history.last, hemisphere=pl.col("latitude").sign().fill_null(0)
    )
    latitude = np.abs(table["latitude"].cast(float).to_numpy())
    # Series of one group share a shift, so a pair of groups costs one matrix product.
    groups = ("attribute", "value", "last", "hemisphere")
    lenders = table[old].with_row_index("lender").filter(pl.col("attribute") != "style")
    borrowers = (
        table.filter(~pl.col("row").is_in(old)).group_by(groups, maintain_order=True).agg("row")
    )
    pairs = borrowers.join(
        lenders.group_by(groups, maintain_order=True).agg("lender"),
        on=["attribute", "value"],
        suffix="_lender",
        maintain_order="left_right",
    )
    is_opposite = pl.col("hemisphere") * pl.col("hemisphere_lender") < 0
    shifts = pl.col("last") - pl.col("last_lender") + YEAR / 2 * is_opposite
    borrowed, total_weight = np.zeros((len(table), 52)), np.zeros(len(table))
    for rows, lender_indices, shift in pairs.select("row", "lender", shifts).iter_rows():
        distance = (latitude[rows, None] - latitude[old[lender_indices]]) / _CLIMATE_DEGREES
        weight = np.nan_to_num(np.exp(-(distance**2)), nan=_UNKNOWN_LATITUDE_WEIGHT)
        columns = np.round((shift + np.arange(52)) % YEAR).astype(int) % 52
        borrowed[rows] += (weight @ seasons[lender_indices])[:, columns]
        total_weight[rows] += weight.sum(axis=1)
    return borrowed / (total_weight + 0.02)[:, None]


def _learnt(z: FloatArray, observed: FloatArray, weeks: IntArray, now: Decomposition) -> FloatArray:
    """What trees, trained on the decomposition's misses from earlier origins, add to it."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    rng, examples = np.random.default_rng(0), []
    backs = range(4, min(weeks.max() - SEASONAL_WEEKS - 4, 140), 3)
    for back in backs:
        rows = np.flatnonzero(weeks - back >= SEASONAL_WEEKS + 4)
        rows = rng.permutation(rows)[: 2 * _TRAINING_ROWS // (HORIZON * len(backs))]
        then, known = decomposed(z[rows, :-back], weeks[rows] - back), min(back, HORIZON)
        miss = (observed[rows, -back:][:, :known] - then.forecast[:, :known]) / then.scale
        maturity = np.minimum((weeks[rows, None] - back) / 110, 1) ** 2
        weight = np.sqrt(then.scale * np.exp(then.forecast[:, :known])) * maturity
        seen = ~np.isnan(miss)
        examples.append((then.features[:, :known][seen], miss[seen], weight[seen]))
    if sum(len(miss) for _, miss, _ in examples) < _FEWEST_ROWS:
        return np.zeros_like(now.forecast)
    features, miss, weight = map(np.concatenate, zip(*examples, strict=True))
    every = -(-len(miss) // _TRAINING_ROWS)
    booster = HistGradientBoostingRegressor(
        learning_rate=0.12,
        max_iter=60,
        max_leaf_nodes=15,
        min_samples_leaf=200,
        max_features=0.5,
        max_bins=31,
        early_stopping=False,
        random_state=0,
    )
    target = miss[::every].clip(-_MAX_RESIDUAL, _MAX_RESIDUAL)
    with threadpool_limits(1):  # so that the result does not depend on the number of cores
        booster.fit(features[::every], target, sample_weight=weight[::every] / weight.mean())
        predicted = booster.predict(now.features.reshape(-1, features.shape[1]))
    return now.scale * np.asarray(predicted).reshape(now.forecast.shape)


def _coherent(share: FloatArray, history: History) -> FloatArray:
    """Scales to 1 the forecasts of each attribute whose observed values sum to about 1."""
    keys = history.series.with_columns(last=history.last).select(
        pl.struct("city", "attribute", "last")
    )
    group = keys.to_series().rank("dense").to_numpy().astype(int) - 1
    observed, total = np.zeros((group.max() + 1, HORIZON)), np.zeros((group.max() + 1, HORIZON))
    recent = np.pad(history.share, ((0, 0), (HORIZON, 0)))[:, -HORIZON:]
    np.add.at(observed, group, np.nan_to_num(recent))
    np.add.at(total, group, share)
    usual = nan_median(np.where(observed > 0, observed, np.nan))
    whole = (abs(usual - 1) < 0.03) & (np.bincount(group) > 1) & (total.min(axis=1) > 0)
    return share / np.where(whole[:, None], total, 1)[group]
