import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from geostyle.core.series import Panel
from geostyle.events.paper import best_partition, binomial_evidence, log_cost, pair_cost
from geostyle.settings import FitSettings
from tests.helpers.homes import START


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [(items[0],), *rest]
        for i, group in enumerate(rest):
            yield [*rest[:i], (items[0], *group), *rest[i + 1 :]]


def mean_cost(partition, weeks, logs):
    costs = [log_cost([weeks[i] for i in group], [logs[i] for i in group]) for group in partition]
    return sum(map(math.exp, costs)) / len(costs)


def test_the_costs_are_those_of_equations_5_to_12():
    costs = [pair_cost(delta) for delta in (1, 2, 47, 48, 52, 56, 57, 105)]
    assert costs == [19 / 20, math.inf, math.inf, 19 / 20, 15 / 20, 19 / 20, math.inf, 16 / 20]
    assert math.exp(log_cost([3, 4, 56], np.log([10, 20, 30]))) == pytest.approx(0.85 / 20)
    assert math.exp(log_cost([3], [math.log(40)])) == pytest.approx(1 / 40)


NEAR_A_DATE = st.builds(lambda year, week: 52 * year + week, st.integers(0, 3), st.integers(0, 7))


@given(st.dictionaries(NEAR_A_DATE, st.floats(3, 9), min_size=1, max_size=8))
def test_the_partition_is_the_best_by_brute_force(outliers):
    weeks, logs = zip(*sorted(outliers.items()), strict=True)
    best = min(mean_cost(p, weeks, logs) for p in partitions(tuple(range(len(weeks)))))
    found = best_partition(np.array(weeks), np.array(logs))
    assert mean_cost(found, weeks, logs) == pytest.approx(best)


def test_a_hundred_outliers_are_partitioned_better_than_left_single():
    rng = np.random.default_rng(0)
    weeks, logs = np.sort(rng.choice(144, 100, replace=False)), 3 + rng.exponential(2, 100)
    found = best_partition(weeks, logs)
    assert sorted(i for group in found for i in group) == list(range(100))
    assert mean_cost(found, weeks, logs) < mean_cost([(i,) for i in range(100)], weeks, logs) / 2


def test_the_test_is_binomial_and_survives_underflow():
    share = np.full((2, 40), 0.1)
    share[:, 20] = 0.12, 0.9
    n = np.full(share.shape, 5000.0)
    evidence = binomial_evidence(Panel(pl.DataFrame(), START, share, n), FitSettings())
    assert evidence.surprise[0, 20] == pytest.approx(
        -np.log10(binom.sf(599, 5000, evidence.expected[0, 20]))
    )
    assert 3000 < evidence.surprise[1, 20] < 5000
    assert evidence.outlier.nonzero()[1].tolist() == [20, 20]
