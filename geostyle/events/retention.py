"""How often each event is found again when the people are resampled (GeoStyle Fig. 6, right)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from geostyle.core.series import Panel
from geostyle.events.detection import event_groups
from geostyle.settings import Settings


def retention(trends: pl.DataFrame, events: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """For each of one city's events, the part of resamples in which its leading trend is an
    outlier in one of its weeks. Events of series that have no n cannot be resampled."""
    panel = Panel.capped(trends)
    events = events.join(panel.series.with_row_index("row"), on=panel.series.columns)
    events = events.filter(~np.isnan(panel.n[events["row"].to_numpy()]).all(axis=1))
    cells = [
        (row, [(week - panel.start).days // 7 for week in weeks])
        for row, weeks in events.select("row", "weeks").rows()
    ]
    found = np.zeros(len(cells))
    for sample in _resamples(panel, settings.events.resamples if cells else 0):
        outlier = event_groups(sample, settings)[0].outlier
        found += [outlier[row, columns].any() for row, columns in cells]
    resamples = settings.events.resamples
    return events.select("event", "city", retention=found / resamples, resamples=resamples)


def _resamples(panel: Panel, count: int) -> Iterator[Panel]:
    """Drawing a week's n people with replacement is a binomial draw at the week's share."""
    rng = np.random.default_rng(0)
    n = np.maximum(np.round(np.nan_to_num(panel.n)), 1).astype(np.int64)
    for _ in range(count):
        drawn = rng.binomial(n, np.nan_to_num(panel.share)) / n
        yield replace(panel, share=np.where(np.isnan(panel.n), panel.share, drawn))
