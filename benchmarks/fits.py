"""The batch fit against a SciPy loop with four starts, and a whole refresh against that loop.

SciPy takes minutes, so by default it fits every fifth series; `--all` fits each one.
"""

import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl

from benchmarks.harness import geostyle, scratch_home, show, timed
from benchmarks.ui import from_the_ui
from geostyle import notebook
from geostyle.core.gazetteer import STREETSTYLE_CITIES, Gazetteer
from geostyle.core.series import Panel
from geostyle.core.text import slug
from geostyle.demo.counts import simulated_counts
from geostyle.settings import FitSettings
from geostyle.trends.curve import fit_weights, seasonal_curve
from geostyle.trends.fitting import fit_params
from resources.storage.table_store import SHARED, Store


def paper_sized_counts(weeks=144, cities=44):
    places = Gazetteer().named(STREETSTYLE_CITIES[:cities], regions=False)
    latitudes = {name: place.latitude for name, place in places.items()}
    return simulated_counts(latitudes, date(2013, 8, 5), weeks, seed=7).drop("expected")


def solvers(counts, every):
    panel = Panel.from_trends(counts.with_columns(share=pl.col("k") / pl.col("n")))
    share, n, t = panel.share, panel.n, np.arange(panel.share.shape[1], dtype=float)
    batch, batch_seconds = timed(fit_params, share, n)
    scipy, seconds = timed(fit_params, share[::every], n[::every], FitSettings(solver="scipy"))
    weight = fit_weights(share, n)[::every]
    curves = (seasonal_curve(batch, t)[::every], seasonal_curve(scipy, t))
    ours, theirs = ((weight * (curve - share[::every]) ** 2).sum(axis=1) for curve in curves)
    loop = seconds * len(share) / len(ours)
    return loop, {
        "series": len(share),
        "fitted by SciPy": len(ours),
        "batch s": batch_seconds,
        "SciPy s, for all": loop,
        "ratio": loop / batch_seconds,
        "no worse within 0.1%": (ours <= 1.001 * theirs).mean(),
    }


def interfaces(counts):
    with scratch_home() as home:
        counts.write_csv(path := home.inputs / "counts/a.csv")
        seconds = {"first refresh": geostyle(home, "refresh")}
        seconds["of which the report"] = (
            Store(home.store).receipt("report", SHARED).facts["seconds"]
        )
        seconds["refresh, nothing to do"] = geostyle(home, "refresh")
        seconds["import dagster"] = timed(subprocess.run, [sys.executable, "-c", "import dagster"])[
            1
        ]
        seconds |= {name: geostyle(home, name) for name in ("status", "prune")}
        seconds["query"] = geostyle(home, "query", "FROM events")
        for function in (notebook.fit, notebook.forecast, notebook.find_events):
            seconds[f"notebook.{function.__name__}"] = timed(function, counts)[1]
        city = counts["city"][0]
        shorter = counts.filter((pl.col("city") != city) | (pl.col("week") < pl.col("week").max()))
        seconds |= from_the_ui(home, slug(city), lambda: shorter.write_csv(path))
        first_page = [*home.report.parent.glob("*.*"), home.report.parent / "data/overview.js"]
        return seconds | {"first page, MB": sum(path.stat().st_size for path in first_page) / 1e6}


def main():
    counts = paper_sized_counts()
    loop, row = solvers(counts, 1 if "--all" in sys.argv else 5)
    show("Eq. 4 on series of 144 weeks", [row])
    small, large = interfaces(paper_sized_counts(40, 2)), interfaces(counts)
    rows = [
        {"seconds": key, "2 cities × 40 weeks": small[key], "44 × 144": large[key]} for key in large
    ]
    show(f"Commands and the notebook API (a sixth of the SciPy loop is {loop / 6:.0f} s)", rows)


if __name__ == "__main__":
    main()
