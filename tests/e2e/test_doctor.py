import re

import pytest

from assets.core.runner import update
from assets.pending import find_pending_work
from assets.prepare.ingest import ingest
from geostyle.demo.catalog import write_catalog
from resources.storage.table_store import SHARED


def count_pending(home):
    list(update([ingest], home.workspace(), SHARED))
    return [rows.height for rows in vars(find_pending_work(home.workspace())).values()]


def test_pending_work_is_what_is_new_changed_or_not_cached(photo_home):
    home = photo_home
    manifest = home.photos(weeks=1, people=3)
    assert count_pending(home) == [0, 3, 0]
    home.refresh()
    assert count_pending(home) == [0, 0, 0]

    (manifest.parent / "lisbon/000-000.jpg").touch()
    rows = "lisbon/000-001.jpg,Oslo,2021-01-04\ngone.jpg,Oslo,2021-01-04\n"
    home.write("photos/unboxed.csv", "image,city,date\n" + rows)
    write_catalog(home.inputs / "catalogs/shop", 8)
    assert count_pending(home) == [1, 1, 8]
    home.workspace().models.embeddings.path.unlink()
    assert count_pending(home) == [1, 3, 8]


@pytest.mark.slow
def test_doctor_reports_each_model_and_stores_no_output(home):
    home.photos(weeks=4, people=10)
    output = home.command("doctor", check=True).stdout
    assert re.search(r"Device: \w+.*\nPrecision: \w+", output)
    rate, count = re.search(r"(?m)^embedding .* ([\d.,]+) +pending photos +(\d+)", output).groups()
    minutes, seconds = map(int, re.search(r"about 0:(\d+):(\d+)", output).groups())
    assert count == "40"
    assert 60 * minutes + seconds == pytest.approx(
        40 / float(rate.replace(",", "")), abs=1, rel=0.05
    )
    assert output.count("a generated photo") == 2
    assert count_pending(home) == [0, 40, 0]
