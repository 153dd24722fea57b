"""Reading a manifest of 5 million rows, beside a bare `polars.read_csv` with date parsing."""

from datetime import datetime

import numpy as np
import polars as pl

from benchmarks.harness import scratch_home, show, timed
from geostyle.core.gazetteer import STREETSTYLE_CITIES, Gazetteer
from geostyle.inputs.registry import read_input
from geostyle.settings import Settings

CAPTION = "street style friends weekend coffee walk city happy sunday love food sun"
WORDS = pl.Series(CAPTION.split())


def manifest(cities, days, rng, first=0):
    """A row for each of `cities`, taken on the given days since a Monday in 2013."""
    count = len(cities)
    seconds = pl.Series(days * 86_400 + rng.integers(86_400, size=count))
    words = [pl.lit(WORDS[rng.integers(len(WORDS), size=count)]) for _ in range(4)]
    return pl.select(
        image=pl.format("https://photos.example/{}.jpg", pl.int_range(first, first + count)),
        taken_at=(datetime(2013, 8, 5) + pl.duration(seconds=seconds)).dt.to_string("%F %T"),
        city=pl.Series(STREETSTYLE_CITIES)[cities],
        user=pl.Series(rng.integers(10**6, size=count)),
        caption=pl.concat_str(words, separator=" "),
        x1=10,
        y1=20,
        x2=pl.Series(rng.integers(100, 600, count)),
        y2=pl.Series(rng.integers(100, 600, count)),
    )


def main(count=5_000_000):
    rng, rows = np.random.default_rng(0), []
    cities = rng.integers(44, size=count)
    named = manifest(cities, rng.integers(1000, size=count), rng)
    places = Gazetteer().named(STREETSTYLE_CITIES, regions=False).values()
    positions = np.array([(p.latitude, p.longitude) for p in places])[cities] + rng.normal(
        0, 0.05, (count, 2)
    )
    placed = named.drop("city").with_columns(
        latitude=positions[:, 0].round(5), longitude=positions[:, 1].round(5)
    )
    for label, table in (("names", named), ("coordinates", placed)):
        with scratch_home() as home:
            table.write_csv(path := home.inputs / "photos/a.csv")
            bare = min(timed(pl.read_csv, path, try_parse_dates=True)[1] for _ in range(2))
            ours = timed(read_input, home.root, "inputs/photos/a.csv", Gazetteer(), Settings())[1]
        rows.append(
            {"cities by": label, "GeoStyle s": ours, "bare Polars s": bare, "ratio": ours / bare}
        )
    show(f"A manifest of {count:,} rows", rows)


if __name__ == "__main__":
    main()
