"""What the benchmarks share: the real data, a clock, and the way results are printed."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl

DATA = Path(os.environ.get("GEOSTYLE_TEST_DATA", "../shared/data")).resolve()
COMMAND = Path(sys.executable).with_name("geostyle")


class Skipped(Exception):
    pass


def data(name):
    if not (DATA / name).exists():
        raise Skipped(f"{DATA / name} is absent; GEOSTYLE_TEST_DATA names the data folder")
    return DATA / name


def timed(function, *args, **kwargs):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def show(title, rows):
    print(f"\n## {title}\n")
    style = {"tbl_formatting": "MARKDOWN", "tbl_hide_column_data_types": True}
    size = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": 250, "fmt_str_lengths": 120}
    with pl.Config(**style, **size, tbl_hide_dataframe_shape=True):
        frame = pl.DataFrame(rows, infer_schema_length=None)
        print(frame.with_columns(pl.col(float).round_sig_figs(4)), flush=True)


def machine():
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


@contextmanager
def scratch_home():
    from resources.home import Home

    with tempfile.TemporaryDirectory() as folder:
        yield Home.locate(folder).create()


def geostyle(home, *arguments, command=COMMAND):
    """Runs the installed command as a user would, and returns the seconds that it took."""
    line = [command, *arguments, "--home", home.root]
    return timed(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)[1]
