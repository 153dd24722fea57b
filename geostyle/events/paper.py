"""Events exactly as GeoStyle §3.3 prints them: the binomial test and Eqs. 5–13."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.series import Panel
from geostyle.events.grouping import Group
from geostyle.events.outliers import Evidence
from geostyle.settings import FitSettings
from geostyle.trends.curve import seasonal_curve
from geostyle.trends.fitting import fit_params

C, B, DELTA_MAX, D_MAX, T = 18, 15, 2, 5, 52
P_VALUE = 0.05

EXACT_UP_TO = 8
"""The most outliers, linked by finite costs, that are partitioned exactly."""

Members = tuple[int, ...]
Options = dict[int, tuple[float, list[Members]]]  # by number of groups: least total cost, groups


def binomial_evidence(panel: Panel, settings: FitSettings) -> Evidence:
    """The one-tailed test of each week against the fitted curve. Weeks with no n are not tested."""
    from scipy.special import ndtri_exp

    weeks = np.arange(panel.share.shape[1], dtype=float)
    expected = seasonal_curve(fit_params(panel.share, panel.n, settings), weeks)
    expected = np.clip(expected, 1e-9, 1 - 1e-9)
    n = np.round(np.nan_to_num(panel.n))
    log_p = _log_binomial_tail(np.round(np.nan_to_num(panel.share) * n), n, expected)
    z = np.where(n > 0, -ndtri_exp(np.minimum(log_p, -1e-9)), 0.0)
    return Evidence(expected, z, -log_p / np.log(10), log_p < np.log(P_VALUE))


def _log_binomial_tail(k: FloatArray, n: FloatArray, p: FloatArray) -> FloatArray:
    """log P(X ≥ k). Where that underflows, the terms fall off as a geometric series."""
    from scipy.stats import binom

    tail = binom.sf(k - 1, n, p)
    log_p = np.log(np.maximum(tail, 1e-280))
    far = tail < 1e-280
    k, n, p = k[far], n[far], p[far]
    log_p[far] = binom.logpmf(k, n, p) - np.log1p(-(n - k) * p / ((k + 1) * (1 - p)))
    return log_p


def paper_groups(evidence: Evidence) -> list[Group]:
    """The events of each trend on its own. Saliency is log10 of 1 / C(g)."""
    groups = []
    for row, outliers in enumerate(evidence.outlier):
        weeks = np.flatnonzero(outliers)
        log_saliency = evidence.surprise[row, weeks] * math.log(10)
        for members in best_partition(weeks, log_saliency):
            chosen = list(members)
            cost = log_cost(weeks[chosen].tolist(), log_saliency[chosen].tolist())
            groups.append(Group(np.full(len(chosen), row), weeks[chosen], -cost / math.log(10)))
    return groups


@cache
def pair_cost(delta: int) -> float:
    """Eq. 12."""
    off_cycle = min(delta % T, -delta % T)
    if delta < DELTA_MAX:
        return (delta + C) / (DELTA_MAX + C)
    if delta >= T - D_MAX and off_cycle < D_MAX:
        return (off_cycle + B) / (D_MAX + B)
    return math.inf


def log_cost(weeks: Sequence[int], log_saliency: Sequence[float]) -> float:
    """The natural logarithm of Eq. 5, with Eq. 6, for outliers in order of time."""
    pairs = [pair_cost(later - earlier) for earlier, later in pairwise(weeks)] or [1.0]
    if (temporal := sum(pairs) / len(pairs)) == math.inf:
        return math.inf
    top = max(log_saliency)
    mean = sum(math.exp(each - top) for each in log_saliency) / len(log_saliency)
    return math.log(temporal) - top - math.log(mean)


def best_partition(weeks: IntArray, log_saliency: FloatArray) -> list[Members]:
    """Eq. 13 for outliers in order of time, as groups of their indices.

    Outliers that no chain of finite costs links never share a group. So each linked set is solved
    alone, for every number of groups, and the numbers are then chosen together. A set of over
    `EXACT_UP_TO` is merged greedily, in cubic time at worst.
    """
    from scipy.sparse.csgraph import connected_components

    if not len(weeks):
        return []
    times, logs = weeks.tolist(), (log_saliency - log_saliency.min()).tolist()

    @cache
    def cost(members: Members) -> float:
        return math.exp(log_cost([times[i] for i in members], [logs[i] for i in members]))

    linked = np.array([[pair_cost(abs(a - b)) < math.inf for a in times] for b in times])
    count, labels = connected_components(linked, directed=False)
    options: Options = {0: (0.0, [])}
    for label in range(count):
        members = tuple(np.flatnonzero(labels == label).tolist())
        own = (_exact if len(members) <= EXACT_UP_TO else _greedy)(members, cost)
        combined: Options = {}
        for first in options.values():
            _add_options(combined, first, own)
        options = combined
    return sorted(min(options.values(), key=lambda option: option[0] / len(option[1]))[1])


def _add_options(best: Options, first: tuple[float, list[Members]], rest: Options) -> None:
    for count, (total, groups) in rest.items():
        size = count + len(first[1])
        if size not in best or first[0] + total < best[size][0]:
            best[size] = (first[0] + total, first[1] + groups)


def _exact(members: Members, cost: Callable[[Members], float]) -> Options:
    @cache
    def solve(left: Members) -> Options:
        best: Options = {} if left else {0: (0.0, [])}
        for size in range(len(left)):
            for others in combinations(left[1:], size):
                if cost(group := (left[0], *others)) < math.inf:
                    rest = solve(tuple(i for i in left if i not in group))
                    _add_options(best, (cost(group), [group]), rest)
        return best

    return solve(members)


def _greedy(members: Members, cost: Callable[[Members], float]) -> Options:
    @cache
    def change(pair: tuple[Members, Members]) -> float:
        return cost(tuple(sorted(pair[0] + pair[1]))) - cost(pair[0]) - cost(pair[1])

    groups: list[Members] = [(member,) for member in members]
    options: Options = {}
    while True:
        options[len(groups)] = (sum(map(cost, groups)), groups)
        pair = min(combinations(groups, 2), key=change, default=None)
        if pair is None or change(pair) == math.inf:
            return options
        groups = [*(g for g in groups if g not in pair), tuple(sorted(pair[0] + pair[1]))]
