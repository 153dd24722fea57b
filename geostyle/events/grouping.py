"""From outlier cells to happenings: trends that spike together, and years that repeat."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from geostyle.core.arrays import BoolArray, FloatArray, IntArray
from geostyle.core.attributes import WARMTH
from geostyle.core.series import YEAR
from geostyle.events.outliers import Evidence

DRIFT_WEEKS = 4.5
"""How far from a whole number of years a recurrence may fall: a lunisolar calendar's swing."""

_WARMTH_ATTRIBUTES, _WARMTH_Z = 3, 1.75


@dataclass(frozen=True)
class Group:
    """The cells of one event, as rows and columns of a panel."""

    rows: IntArray
    columns: IntArray
    saliency: float
    weather_like: bool = False

    @property
    def weeks(self) -> IntArray:
        return np.unique(self.columns)

    def ranked_rows(self, evidence: Evidence) -> tuple[IntArray, FloatArray]:
        """Its series, by the evidence summed over their outlier weeks, and that evidence."""
        rows, index = np.unique(self.rows, return_inverse=True)
        totals = np.bincount(index, evidence.surprise[self.rows, self.columns]).astype(float)
        order = np.argsort(-totals, kind="stable")
        return rows[order], totals[order]

    def occurrences(self, evidence: Evidence) -> list[int]:
        """The strongest column of each year in which it happened."""
        weeks = self.weeks
        strength = np.bincount(self.columns, evidence.surprise[self.rows, self.columns])
        years = np.split(weeks, np.flatnonzero(np.diff(weeks) > YEAR / 2) + 1)
        return [int(year[strength[year].argmax()]) for year in years]


def happenings(series: pl.DataFrame, evidence: Evidence) -> list[Group]:
    """One group for each happening. Weeks join if they are adjacent and a series spikes in both."""
    outlier = evidence.outlier
    continues = np.append(False, (outlier[:, 1:] & outlier[:, :-1]).any(axis=0))
    spell = np.cumsum(~continues)
    rows, columns = np.nonzero(outlier)
    chains: list[list[Group]] = []
    for number in np.unique(spell[columns]):
        cells = spell[columns] == number
        group = _group(rows[cells], columns[cells], evidence, False)
        weather = _moves_with_weather(series, evidence.z[:, group.occurrences(evidence)[0]])
        group = _group(group.rows, group.columns, evidence, weather)
        drifts = [_drift(chain[-1], group, evidence) for chain in chains]
        if drifts and np.isfinite(min(drifts)):
            chains[int(np.argmin(drifts))].append(group)
        else:
            chains.append([group])
    return [
        _group(
            np.concatenate([group.rows for group in chain]),
            np.concatenate([group.columns for group in chain]),
            evidence,
            # Weather does not keep a date three years running.
            len(chain) < 3 and all(group.weather_like for group in chain),
        )
        for chain in chains
    ]


def _group(rows: IntArray, columns: IntArray, evidence: Evidence, weather_like: bool) -> Group:
    saliency = np.bincount(rows, evidence.surprise[rows, columns]).max()
    return Group(rows, columns, float(saliency), weather_like)


def _drift(earlier: Group, later: Group, evidence: Evidence) -> float:
    """Weeks by which `later` misses an anniversary of `earlier`; infinite if it is no recurrence."""
    gap = later.occurrences(evidence)[0] - earlier.occurrences(evidence)[0]
    years = round(gap / YEAR)
    drift = abs(gap - years * YEAR)
    strict = earlier.weather_like or later.weather_like or years > 2
    if years < 1 or drift > (1.2 if strict else DRIFT_WEEKS):
        return np.inf
    one, other = (group.ranked_rows(evidence)[0][:2] for group in (earlier, later))
    return drift + years if one[0] in other or other[0] in one else np.inf


def _moves_with_weather(series: pl.DataFrame, z: FloatArray) -> bool:
    """Whether several warmth attributes move one way, about as strongly as anything else does."""
    pairs = series.select("attribute", "value").rows()
    warmth = np.array([WARMTH.get(pair, 0) for pair in pairs])
    attributes = series["attribute"].to_numpy()
    colder = z * warmth
    colder *= np.sign(colder.sum())

    def moving(rows: BoolArray) -> int:
        return len(set(attributes[rows]))

    others = z[~np.isin(attributes, ["style", "phrase"])]
    return bool(
        moving(colder > _WARMTH_Z) >= _WARMTH_ATTRIBUTES
        and 2 * moving(colder < -_WARMTH_Z) < moving(colder > _WARMTH_Z)
        and colder.max() > 0.6 * others.max()
    )
