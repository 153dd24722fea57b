import bz2
import os
import pickle
import shutil
from datetime import date, datetime

import numpy as np
import pytest

from geostyle.core.gazetteer import Gazetteer
from geostyle.errors import InputError
from geostyle.inputs.registry import read_input
from geostyle.settings import Settings


def read(home, name, content=None):
    if content is not None:
        (home.inputs / name).write_bytes(content)
    return read_input(home.root, f"inputs/{name}", Gazetteer(), Settings())


def yfcc_line(number, video="0", longitude="2.17", latitude="41.39"):
    fields = [""] * 23
    fields[0], fields[1], fields[3] = str(number), "12@N00", "2013-09-11 17:14:00.0"
    fields[6], fields[8], fields[10], fields[11] = (
        "Via+Catalana+%22%C3%A9",
        "diada,groc",
        longitude,
        latitude,
    )
    fields[14], fields[22] = f"http://photos.example/{number}.jpg", video
    return fields


@pytest.mark.parametrize("long_form", [False, True])
def test_yfcc_is_read_in_both_forms(home, long_form):
    lines = [yfcc_line(1), yfcc_line(2, video="1"), yfcc_line(3, longitude="", latitude="")]
    lines = [["7", line[0], "abc", *line[1:]] if long_form else line for line in lines]
    text = "".join("\t".join(line) + "\n" for line in lines)
    reading = read(home, "photos/yfcc100m_dataset-0.bz2", bz2.compress(text.encode()))
    expected = (
        "barcelona",
        "http://photos.example/1.jpg",
        datetime(2013, 9, 11, 17, 14),
        "12@N00",
        'Via Catalana "é diada,groc',
    )
    assert reading.rows.select("city", "path", "taken_at", "user", "caption").rows() == [expected]
    assert reading.rejected["item"].to_list() == ["http://photos.example/3.jpg"]


def test_streetstyle_serves_as_manifest_and_labels_with_its_archive(home, real_data):
    for kind in ("photos", "labels"):
        shutil.copy(
            real_data / "geostyle/streetstyle-sample.manifest", home.inputs / kind / "s.manifest"
        )
    photos = read(home, "photos/s.manifest").rows
    assert (photos.height, *photos.select("city", "taken_at").row(0)) == (
        200,
        "bogota",
        datetime(2014, 12, 21, 8, 2, 58),
    )
    (home.inputs / "labels/8/3/8").mkdir(parents=True)
    labels = read(home, "labels/s.manifest").rows
    assert labels["attribute"].n_unique() == 12
    assert labels["path"][0] == "inputs/labels/8/3/8/838f37959e32a0a3f4343cce42b54b5b.jpg"


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_the_authors_pickle_becomes_counts(home, protocol):
    weeks = {
        "2015_53": np.array([[0, 1], [1, 1], [1, 0]]),
        "2016_53": np.array([[1, 0]], np.int8),
        "2016_01": np.zeros((0, 2), int),
    }
    metadata = {
        "cities": {np.int64(1): "Kiev"},
        "attributes": ["wearing_hat", "wearing_scarf"],
        "categories": [["No", "Yes"], ["No", "Yes"]],
        "classifications": {1: weeks},
    }
    rows = read(home, "counts/metadata.pkl", pickle.dumps(metadata, protocol)).rows
    assert rows.select("week", "n", "share").rows() == [
        (date(2015, 12, 28), 4, share) for share in (0.25, 0.75, 0.5, 0.5)
    ]


def test_a_pickle_that_would_run_code_is_refused(home, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (Trap(), np.array([None]), [1]):
        with pytest.raises(InputError, match=r"not GeoStyle's metadata\.pkl"):
            read(home, "counts/metadata.pkl", pickle.dumps(content))
    assert not (tmp_path / "ran").exists()
