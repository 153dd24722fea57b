"""A home for tests, with short ways to fill it, refresh it and read it."""

import subprocess
import sys
from collections import Counter
from datetime import date
from pathlib import Path

import dagster as dg
import duckdb
import polars as pl

from geostyle.demo.counts import simulated_counts
from geostyle.demo.photos import write_photos
from geostyle_dag.instance import open_instance
from geostyle_dag.refresh import refresh
from resources.home import Home
from resources.workspace import Workspace

START = date(2021, 1, 4)
COMMAND = Path(sys.executable).with_name("geostyle")


def counts(*cities, weeks=30, attributes=("wearing_hat", "sleeve_length"), **options):
    table = simulated_counts(dict.fromkeys(cities, 45.0), START, weeks, **options)
    return table.filter(pl.col("attribute").is_in(attributes)).drop("expected")


class TestHome(Home):
    __test__ = False

    def __init__(self, root):
        super().__init__(root)
        self.create()

    def write(self, name, content):
        path = self.inputs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else content.write_csv(), "utf-8")
        return path

    def photos(self, city="Lisbon", weeks=2, people=5, **options):
        manifest = self.inputs / "photos" / f"{city.lower()}.csv"
        write_photos(manifest, city, START, weeks, people, **options)
        return manifest

    def configure(self, text):
        self.settings_file.write_text(text, "utf-8")

    def workspace(self, **options):
        return Workspace(Home(self.root), **options)

    def refresh(self, *cities, failing=False, **options):
        result = refresh(self.workspace(**options), cities)
        assert bool(result.failures) == failing, result.failures
        return result

    def command(self, *arguments, **options):
        line = [COMMAND, *arguments, "--home", self.root]
        return subprocess.run(line, capture_output=True, text=True, **options)

    def frame(self, sql):
        with duckdb.connect(self.database, read_only=True) as connection:
            return connection.sql(sql).pl()

    def column(self, sql):
        return self.frame(sql).to_series().to_list()

    def results(self):
        """All that must not depend on the order of refreshes."""
        plain = "attribute != 'style'"
        return (
            self.frame(f"FROM trends WHERE {plain} ORDER BY ALL").rows(),
            self.frame(f"FROM fits WHERE {plain} ORDER BY ALL").rows(),
            self.frame("SELECT * EXCLUDE first_seen FROM events ORDER BY ALL").rows(),
        )

    def facts(self, stage, partition):
        return self.workspace().store.receipt(stage, partition).facts

    def materializations(self, *assets):
        """How often Dagster has seen each asset and partition really computed."""
        with open_instance(self.workspace()) as instance:
            records = [
                record
                for asset in assets
                for record in instance.fetch_materializations(dg.AssetKey(asset), 10_000).records
            ]
        return Counter(
            (record.asset_key.to_user_string(), record.partition_key)
            for record in records
            if record.asset_materialization.metadata["computed"].value
        )
