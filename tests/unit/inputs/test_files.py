"""Every kind of table, saved in every way, reads as the clean file does."""

import bz2
import csv
import gzip
import io
import zipfile
from compression import zstd

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geostyle.core.gazetteer import Gazetteer
from geostyle.errors import InputError
from geostyle.inputs.parsing import files
from geostyle.inputs.registry import read_input
from geostyle.settings import Settings

SAMPLES = {
    "counts/t": {
        "city": ["São Paulo", "Kiev"],
        "week": ["2024-01-15", "2024-01-22"],
        "attribute": ["wearing_hat", "wearing_hat"],
        "value": ["Yes", "No"],
        "share": [0.125, 0.5],
        "n": [1200, 80],
    },
    "photos/t": {
        "image": ["007.jpg", "b/é.jpg"],
        "taken_at": ["2024-01-15 10:30:00", "2024-01-22 23:00:00"],
        "latitude": [41.39, -23.55],
        "longitude": [2.17, -46.63],
        "user": ["007", "000.114.28"],
        "caption": ['a 5" heel; café, “new”', "two\nlines"],
    },
    "labels/t": {
        "image": ["a.jpg", "b.jpg"],
        "wearing_hat": ["Yes", None],
        "major_color": ["Black", "More than 1 color"],
    },
    "catalogs/shop/products": {
        "item": ["007", "000.114.28"],
        "image": ["a.jpg", None],
        "title": ["Crème sofa", "Lamp, tall"],
    },
    "catalogs/shop/pairs": {
        "item_a": ["007", "007"],
        "item_b": ["000.114.28", "08"],
        "score": [1.5, 0.0],
    },
}
ALIASES = {
    "latitude": "Lat",
    "longitude": "lng",
    "taken_at": "Date",
    "image": "path",
    "week": "Date",
}


def saved(write):
    def save(frame):
        write(frame, buffer := io.BytesIO())
        return buffer.getvalue()

    return save


def zipped(frame, buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("t.csv", frame.write_csv())


def with_title(frame):
    header, _, body = frame.write_csv().partition("\n")
    return f"Export of 2024\n\n{header}\n\n{body}{',' * (frame.width - 1)}\n\n".encode()


WAYS = {
    "tsv": (".tsv", lambda f: f.write_csv(separator="\t").encode()),
    "semicolons": (".csv", lambda f: f.write_csv(separator=";", decimal_comma=True).encode()),
    "bom": (".csv", lambda f: f.write_csv(line_terminator="\r\n").encode("utf-8-sig")),
    "utf-16": (".txt", lambda f: f.write_csv(separator="\t").encode("utf-16")),
    "windows-1252": (".csv", lambda f: f.write_csv().encode("cp1252")),
    "title rows": (".csv", with_title),
    "upper-case headers": (".CSV", lambda f: f.rename(str.upper).write_csv().encode()),
    "aliases": (".csv", lambda f: f.rename(ALIASES, strict=False).write_csv().encode()),
    "gzip": (".csv.gz", lambda f: gzip.compress(f.write_csv().encode())),
    "bzip2": (".csv.bz2", lambda f: bz2.compress(f.write_csv().encode())),
    "zstandard": (".csv.zst", lambda f: zstd.compress(f.write_csv().encode())),
    "zip": (".zip", saved(zipped)),
    "parquet": (".parquet", saved(pl.DataFrame.write_parquet)),
    "json lines": (".jsonl", saved(pl.DataFrame.write_ndjson)),
    "xlsx": (".xlsx", saved(lambda f, b: f.write_excel(b, position="B3"))),
}


def rows(home, name, content):
    path = home.inputs / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    reading = read_input(home.root, f"inputs/{name}", Gazetteer(), Settings())
    assert reading.rejected.is_empty()
    return reading.rows.drop("source", strict=False).rows()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("table", SAMPLES)
def test_any_way_of_saving_gives_the_same_rows(home, table, way):
    frame, (suffix, save) = pl.DataFrame(SAMPLES[table]), WAYS[way]
    clean = rows(home, f"{table}.csv", frame.write_csv().encode())
    assert len(clean) >= 2
    assert rows(home, table + suffix, save(frame)) == clean


def test_ids_stay_text(home):
    found = rows(home, "photos/t.csv", pl.DataFrame(SAMPLES["photos/t"]).write_csv().encode())
    assert [row[4] for row in found] == ["007", "000.114.28"]


CELL = st.text(st.sampled_from("ab é漢,;\t\"\n'0"), min_size=1, max_size=8).map(lambda s: f"x{s}x")


@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_cells_come_back_as_they_were_written(tmp_path_factory, cells, delimiter, encoding):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("one", "two"), *cells])
    sheet = files.read_sheet(path, "cells.csv", {"one": (), "two": ()})
    assert sheet.cells.select("one", "two").rows() == cells


@pytest.mark.parametrize(
    "name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.csv.zst", "t.zip", "t.jsonl"]
)
def test_a_damaged_file_is_named(home, name):
    with pytest.raises(InputError, match=f"inputs/counts/{name}: it cannot be read"):
        rows(home, f"counts/{name}", b"not what its name says")


@pytest.mark.parametrize("way", ["gzip", "bzip2", "zstandard"])
def test_truncated_compressed_file_is_refused(home, way):
    suffix, save = WAYS[way]
    content = save(pl.DataFrame(SAMPLES["photos/t"]))
    with pytest.raises(InputError, match="it cannot be read"):
        rows(home, f"photos/t{suffix}", content[:-6])


def test_a_table_that_unpacks_past_the_limit_is_refused(home, monkeypatch):
    monkeypatch.setattr(files, "MAX_TABLE_BYTES", 10_000)
    with pytest.raises(InputError, match="Split it"):
        rows(home, "counts/t.csv.gz", gzip.compress(b"a,b\n" * 10_000))


def test_a_row_of_punctuation_is_no_product(home):
    home.write("catalogs/c/products.csv", "item,title,sales\n1,Lamp,１２\n```\n")
    reading = read_input(home.root, "inputs/catalogs/c/products.csv", Gazetteer(), Settings())
    assert reading.rows.select("item", "sales").rows() == [("1", 12)]
    assert reading.rejected["item"].to_list() == ["line 3"]
