"""Generated weekly counts, with planted seasons, drifts and events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray
from geostyle.core.attributes import STREETSTYLE, WARMTH
from geostyle.core.series import YEAR


@dataclass(frozen=True)
class PlantedEvent:
    """In each of `weeks`, a further `turnout` of the city's people wear the value."""

    city: str
    attribute: str
    value: str
    weeks: Sequence[date]
    turnout: float


def simulated_counts(
    latitudes: Mapping[str, float],
    start: date,
    weeks: int,
    *,
    events: Sequence[PlantedEvent] = (),
    dispersion: float = 2.0,
    seed: int = 0,
) -> pl.DataFrame:
    """A counts table of the 46 StreetStyle values for each city, from the Monday `start`.

    Warm clothes peak in each city's winter, more so far from the equator. A week varies by up to
    `dispersion` times the binomial variance. `expected` holds the share before noise and events.
    """
    rng = np.random.default_rng(seed)
    mondays = [start + timedelta(weeks=week) for week in range(weeks)]
    t = np.arange(weeks) + (start - date(start.year, 1, 20)).days / 7
    usual = {name: -0.35 * np.arange(len(values)) for name, values in STREETSTYLE.items()}
    tables = []
    for city, latitude in latitudes.items():
        n = rng.poisson(rng.lognormal(7, 0.6) * rng.lognormal(0, 0.15, weeks)) + 1
        for attribute, values in STREETSTYLE.items():
            warmth = np.array([WARMTH.get((attribute, value), 0) for value in values], float)
            expected = _shares(usual[attribute], warmth, latitude, t, rng)
            excess = rng.uniform(0, dispersion - 1)
            concentration = np.maximum((n - 1) / max(excess, 1e-6) - 1, 1)[:, None]
            share = rng.gamma(expected * concentration) + 1e-12
            share /= share.sum(axis=1, keepdims=True)
            for event in events:
                if (event.city, event.attribute) == (city, attribute):
                    during = [monday in event.weeks for monday in mondays]
                    share[during] *= 1 - event.turnout
                    share[during, values.index(event.value)] += event.turnout
            columns = {
                "city": city,
                "week": np.repeat(np.array(mondays, dtype="datetime64[D]"), len(values)),
                "attribute": attribute,
                "value": list(values) * weeks,
                "k": rng.multinomial(n, share).ravel(),
                "n": n.repeat(len(values)),
                "expected": expected.ravel(),
            }
            tables.append(pl.DataFrame(columns))
    return pl.concat(tables, rechunk=True)


def _shares(
    usual: FloatArray, warmth: FloatArray, latitude: float, t: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Shares of one attribute's values, (weeks, values); t = 0 is the northern midwinter."""
    count = len(usual)
    angle = 2 * np.pi * t[:, None] / YEAR + (np.pi if latitude < 0 else 0)
    spikiness = rng.uniform(0.3, 2.5)
    cold = np.expm1(spikiness * (np.cos(angle + rng.normal(0, 0.1)) + 1)) / np.expm1(2 * spikiness)
    logit = (
        usual
        + rng.normal(0, 0.3, count)
        + warmth * (cold - 0.4) * abs(latitude) / 45
        + rng.normal(0, 0.06, count) * np.sin(angle + rng.uniform(0, 2 * np.pi, count))
        + rng.normal(0, 0.05, count) * (t[:, None] - t.mean()) / YEAR
    )
    odds = np.exp(logit)
    return odds / odds.sum(axis=1, keepdims=True)
