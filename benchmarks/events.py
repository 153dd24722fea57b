"""False alarms and planted spikes on simulated cities, and the events of the real counts."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.harness import data, show, timed
from geostyle.core.series import SERIES
from geostyle.demo.counts import simulated_counts
from geostyle.events.detection import city_events
from geostyle.events.paper import best_partition
from geostyle.settings import EventSettings, Settings

START, WEEKS = date(2013, 8, 5), 144


def simulated(seed):
    latitudes = {f"city-{i:02}": latitude for i, latitude in enumerate(np.linspace(-35, 56, 44))}
    counts = simulated_counts(latitudes, START, WEEKS, dispersion=4, seed=seed)
    return counts.with_columns(share=pl.col("k") / pl.col("n"))


def with_spikes(counts, seed):
    """Each city gets two one-off spikes and an annual one, six of the series' own σ above its noise."""
    rng, planted = np.random.default_rng(seed), []
    p = pl.col("expected")
    variance = p * (1 - p) / pl.col("n")
    dispersion = ((pl.col("share") - p) ** 2 / variance).mean().over(SERIES)
    counts = counts.with_columns(sigma=(dispersion * variance).sqrt())
    room = (
        counts.group_by(SERIES).agg(top=(p + 9 * pl.col("sigma")).max()).filter(pl.col("top") < 1)
    )
    for series in room.sort(SERIES).partition_by("city", maintain_order=True):
        for annual, row in zip(
            (False, False, True), rng.choice(series.height, 3, False), strict=True
        ):
            first = rng.integers(2, 36 if annual else WEEKS)
            weeks = (
                [first + 52 * year + rng.integers(-2, 3) for year in range(3)]
                if annual
                else [first]
            )
            planted += [
                (*series.row(row)[:3], START + timedelta(weeks=int(w)), annual) for w in weeks
            ]
    planted = pl.DataFrame(planted, [*SERIES, "week", "planted_annual"], orient="row")
    counts = counts.join(planted, on=[*SERIES, "week"], how="left")
    raised = pl.col("share") + 6 * pl.col("sigma") * pl.col("planted_annual").is_not_null()
    return counts.with_columns(share=raised.clip(0, 1)), planted


def found(counts, method="robust"):
    settings = Settings(events=EventSettings(method=method))
    results = [city_events(rows, settings) for rows in counts.partition_by("city")]
    return pl.concat(r.events for r in results), pl.concat(r.trends for r in results)


def scores(method, seed):
    counts = simulated(seed)
    (quiet, _), seconds = timed(found, counts, method)
    counts, planted = with_spikes(counts, seed)
    events, trends = found(counts, method)
    cells = (
        events.select("event", "city", "annual", week="weeks")
        .explode("week")
        .join(trends, on="event")
    )
    cells = cells.group_by(*SERIES, "week").agg(pl.col("annual").any())
    wearers = counts.select(*SERIES, "week", usual=pl.col("expected") * pl.col("n"))
    hits = planted.join(cells, on=[*SERIES, "week"], how="left").join(wearers, on=[*SERIES, "week"])
    return {
        "method": method,
        "seed": seed,
        "events, none planted": quiet.height,
        "spikes found": hits["annual"].is_not_null().mean(),
        "where 20+ usually wear it": hits.filter(pl.col("usual") >= 20)["annual"]
        .is_not_null()
        .mean(),
        "annual ones marked annual": hits.filter("planted_annual")["annual"].mean(),
        "one-offs marked annual": hits.filter(~pl.col("planted_annual"))["annual"].mean(),
        "seconds": seconds,
    }


def main():
    rows = [scores("robust", seed) for seed in range(8)] + [scores("paper", 0)]
    show("Events on 44 simulated cities × 46 values × 144 weeks", rows)
    rng = np.random.default_rng(0)
    weeks = np.sort(rng.choice(WEEKS, 100, replace=False))
    seconds = timed(best_partition, weeks, 3 + rng.exponential(2, 100))[1]
    show("Eq. 13", [{"outliers": 100, "seconds": seconds}])
    counts = pl.read_csv(data("geostyle/counts.csv"), try_parse_dates=True)
    events = found(counts.with_columns(share=pl.col("k") / pl.col("n")))[0].sort(
        "saliency", descending=True
    )
    columns = ["city", "peak", "attribute", "value", "saliency", "weather_like"]
    show(
        f"The top 30 of the {events.height} events in the GeoStyle counts", events[columns].head(30)
    )


if __name__ == "__main__":
    main()
