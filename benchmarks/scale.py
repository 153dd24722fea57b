"""Everything after the embeddings, for people in 44 cities over three years.

`python -m benchmarks.scale [PEOPLE ...]`; the paper's size is 7700000, which needs 30 GB of disk.
The images would take days, so the downloads' hashes and the embeddings are generated.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from assets.core.stage import Phase
from assets.graph import stages_of
from benchmarks.harness import geostyle, scratch_home, show
from benchmarks.inputs import manifest
from geostyle.core.text import slug
from geostyle.tables.people import PHOTOS
from geostyle.vision.heads.prompts import clothing_directions
from geostyle.vision.people import with_given_crops, with_keys
from resources.workspace import Workspace

WEEKS = 156


def generated_looks(home, rng):
    text = clothing_directions(Workspace(home).models.embed_texts)
    looks = rng.normal(size=(20_000, len(text))) @ text * 0.004 + rng.normal(
        0, 0.036, (20_000, 768)
    )
    return [row.tobytes() for row in np.hstack([looks, looks]).astype(np.float16)]


def supply(home, name, rows, looks, rng):
    """Writes a manifest, and stores what downloading and embedding its photos would have."""
    rows.write_csv(home.inputs / f"photos/{name}.csv")
    workspace = Workspace(home)
    for (city,), own in rows.partition_by("city", as_dict=True).items():
        known = own.with_columns(
            pl.col("taken_at").str.to_datetime(),
            source=pl.lit(name),
            path="image",
            stamp=1,
            content=rng.integers(2**62, size=own.height),
        )
        keys = with_keys(with_given_crops(known))["key"]
        picks = rng.integers(len(looks), size=len(keys))
        workspace.models.embeddings.save(
            (key, looks[pick]) for key, pick in zip(keys, picks, strict=True)
        )
        before = workspace.store.read(PHOTOS, slug(city))
        workspace.store.write(
            PHOTOS, pl.concat([before, PHOTOS.conform(known)]), slug(city), "photos"
        )


def measured_refresh(home):
    """Seconds and peak gigabytes."""
    command = [Path(sys.executable).with_name("geostyle"), "refresh", "--home", home.root]
    # A child inherits its parent's peak, so it is started through a small process.
    script = (
        "import subprocess as s, sys, resource as r; s.run(sys.argv[1:], check=True, stdout=-3);"
    )
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", script, *command])
    return time.perf_counter() - start, int(peak) / 2**20


def stage_seconds(home):
    store = Workspace(home).store
    seconds = {
        stage.name: sum(store.receipt(stage.name, c).facts["seconds"] for c in cities)
        for stage in stages_of(Phase.CITY)
        for cities in [store.partitions(stage.name)]
    }
    return {name: total for name, total in seconds.items() if total > 0.1}


def run(people):
    rng, row = np.random.default_rng(0), {"people": people}
    with scratch_home() as home, scratch_home() as counted:
        looks = generated_looks(home, rng)
        for city in range(44):
            count = people // 44
            rows = manifest(
                np.full(count, city), rng.integers(7 * WEEKS, size=count), rng, city * count
            )
            supply(home, f"{city:02}", rows, looks, rng)
        row["first refresh s"], row["peak GB"] = measured_refresh(home)
        row["KB a person"] = sum(p.stat().st_size for p in home.store.rglob("*")) / people / 1000
        count = people // WEEKS
        week = manifest(
            rng.integers(44, size=count), 7 * WEEKS + rng.integers(7, size=count), rng, people
        )
        supply(home, "week", week, looks, rng)
        row["a new week s"] = geostyle(home, "refresh")
        show(
            f"Seconds in each stage of the new week, with {people:,} people", [stage_seconds(home)]
        )
        counts = counted.inputs / "counts/a.csv"
        geostyle(
            home, "query", "SELECT city, week, attribute, value, share, n FROM trends", "-o", counts
        )
        row["from counts alone s"] = geostyle(counted, "refresh")
    return row | {"ratio": row["a new week s"] / row["from counts alone s"]}


def main(sizes=(77_000, 770_000)):
    for size in sizes:
        show("Scale", [run(size)])


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or (77_000, 770_000))
