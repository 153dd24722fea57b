"""Refreshes of homes that have photos, through the real models."""

import shutil
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from PIL import ExifTags, Image

from geostyle.demo.photos import drawn_person
from resources.storage.table_store import SHARED
from tests.helpers.homes import TestHome, counts
from tests.helpers.servers import image_server

EMBEDDED = "images embedded"


def test_a_yellow_crowd_is_an_event_with_its_reasons_and_one_uploader_is_not(photo_home):
    home = photo_home
    manifest = home.photos(weeks=10, people=24, crowd_weeks=[6])
    photos = pl.read_csv(manifest)
    spam = photos.filter(pl.col("caption").str.contains("sunparade")).sample(
        300, with_replacement=True, seed=0
    )
    times = [f"2021-01-20 10:{i // 60:02}:{i % 60:02}" for i in range(300)]
    home.write("photos/spam.csv", spam.with_columns(taken_at=pl.Series(times), user=pl.lit("one")))
    home.refresh()
    (event,) = home.frame("FROM events").to_dicts()
    assert (event["weeks"], event["keywords"][0]) == ([date(2021, 2, 15)], "sunparade")
    assert "Yellow" in home.column("SELECT value FROM event_trends")
    assert event["style"] in home.column("SELECT value FROM styles")
    assert all("/006-" in image for image in home.column("SELECT image FROM event_photos"))
    gap = home.column("""
        SELECT max(abs(share - mean) + abs(n - people)) FROM trends JOIN (
            SELECT date_trunc('week', taken_at) AS week, attribute, value,
                   avg(probability) AS mean, count(*) AS people
            FROM person_attributes JOIN people USING (city, image, person) GROUP BY ALL
        ) USING (week, attribute, value) HAVING count(*) = 460""")
    assert gap[0] < 1e-6


def test_each_photo_is_embedded_once_and_the_end_is_that_of_a_fresh_build(photo_home, tmp_path):
    home = photo_home
    shutil.copytree(home.root, tmp_path / "fresh [1]")
    home.write("counts/a.csv", counts("Oslo"))
    home.refresh()
    before = home.materializations("trends", "fits", "events")
    home.photos(weeks=2)
    home.refresh()
    assert {city for _, city in home.materializations("trends", "fits", "events") - before} == {
        "lisbon"
    }

    old = {path: path.stat().st_mtime_ns for path in home.inputs.rglob("*.jpg")}
    manifest = home.photos(weeks=4)
    home.refresh()
    assert (len(old), home.facts("embeddings", "lisbon")[EMBEDDED]) == (10, 10)

    (manifest.parent / "lisbon").rename(manifest.parent / "renamed")
    manifest.write_text(manifest.read_text().replace("lisbon/", "renamed/"))
    home.refresh()
    assert home.facts("embeddings", "lisbon")[EMBEDDED] == 0

    drawn_person(np.random.default_rng(9)).save(manifest.parent / "renamed/000-000.jpg")
    home.refresh()
    assert home.facts("embeddings", "lisbon")[EMBEDDED] == 1
    assert "Deleted 1 cached" in home.command("prune").stdout

    fresh = TestHome(tmp_path / "fresh [1]")
    shutil.copytree(home.inputs, fresh.inputs, dirs_exist_ok=True)
    fresh.refresh()
    assert fresh.results() == home.results()

    moved = TestHome(fresh.root.rename(tmp_path / "it's moved"))
    assert moved.column("SELECT count(*) FROM person_attributes") == [20 * 46]


def test_bad_photos_are_rejected_and_a_lost_drive_erases_nothing(photo_home):
    home = photo_home
    manifest = home.photos()
    (manifest.parent / "bad.jpg").write_text("not an image")
    good = "lisbon/000-000.jpg"
    with manifest.open("a") as file:
        file.write("bad.jpg,Lisbon,2021-01-05,,,0,0,9,9\ngone.jpg,Lisbon,2021-01-05,,,0,0,9,9\n")
        file.write(f"{good},Lisbon,,,,0,0,9,9\n{good},Lisbon,1970-01-01,,,0,0,9,9\n")
        file.write(f"{good},Lisbon,2021-01-05,,,900,0,999,9\n{good},Lisbon,2021-01-05,,,9,0,1,9\n")
    home.refresh()
    reasons = sorted(reason[:12] for reason in home.column("SELECT reason FROM rejected"))
    expected = [
        "impossible d",
        "its box is n",
        "its box lies",
        "missing: the",
        "undated: it ",
        "unreadable: ",
    ]
    assert reasons == expected
    assert home.column("SELECT count(*) FROM people") == [10]

    shutil.rmtree(manifest.parent / "lisbon")
    assert "would lose" in home.refresh(failing=True).failures[0]
    assert "Deleted 0 cached" in home.command("prune").stdout
    assert home.column("SELECT count(*) FROM people") == [10]


def test_photos_and_counts_may_not_feed_one_series(photo_home):
    photo_home.photos(people=1)
    photo_home.write("counts/a.csv", counts("Lisbon"))
    assert "whose photos measure it too" in photo_home.refresh(failing=True).failures[0]


def test_a_phrase_and_an_own_attribute_need_no_new_embedding(photo_home):
    home = photo_home
    home.photos(weeks=3, people=8, crowd_weeks=[1])
    home.refresh()
    before = home.materializations("embeddings", "attributes")
    home.configure('[vision]\nphrases = ["a yellow top"]')
    home.refresh()
    assert home.materializations("embeddings", "attributes") == before
    index = home.column("SELECT share FROM trends WHERE attribute = 'phrase' ORDER BY week")
    assert index[1] > 2 * max(index[0], index[2])
    assert home.column("SELECT measure FROM scored_values WHERE kind = 'phrase'") == ["index"]
    assert "/001-" in home.column("SELECT image FROM exemplars WHERE position = 1")[0]

    home.configure('[vision.attributes]\nwearing_hat = []\nbag = ["Backpack", "None"]')
    home.refresh()
    names = set(home.column("SELECT attribute FROM trends"))
    assert "bag" in names
    assert not names & {"wearing_hat", "phrase"}


def write_labels(home, manifest):
    """Calls the yellow marchers cyan, which only training can teach."""
    marching = pl.col("caption").str.contains("sunparade")
    labels = pl.read_csv(manifest).with_columns(
        image="../photos/" + pl.col("image"),
        major_color=pl.when(marching).then(pl.lit("cyan")).otherwise(pl.lit("Black")),
    )
    home.write("labels/a.csv", labels)


def test_labels_train_and_calibrate_their_attribute_alone(photo_home):
    home = photo_home
    manifest = home.photos(weeks=2, people=30, crowd_weeks=[1])
    home.refresh()
    styles = home.frame("FROM styles")
    write_labels(home, manifest)
    home.refresh()
    assert home.facts("attribute_model", SHARED)[EMBEDDED] == 0
    assert home.column("SELECT value FROM scored_values WHERE calibrated") == ["Black", "Cyan"]
    assert home.column("SELECT accuracy FROM attribute_quality")[0] > 0.9
    assert home.column("SELECT sum(people)::INT FROM attribute_confusion") == [60]
    assert home.frame("FROM styles").equals(styles)
    home.refresh(refit=True)
    assert home.frame("FROM styles").equals(styles)


@pytest.mark.slow
@pytest.mark.parametrize("finetune", ["false", "true"])
def test_heads_can_stand_on_a_timm_backbone(photo_home, finetune):
    home = photo_home
    write_labels(home, home.photos(weeks=2, people=30, crowd_weeks=[1]))
    home.configure(
        f'[training]\nbackbone = "timm/resnet18.a1_in1k"\nfinetune = {finetune}\nepochs = 2'
    )
    home.refresh()
    assert home.column("SELECT accuracy FROM attribute_quality")[0] > 0.75
    assert len(list(home.store.glob("models/*.safetensors"))) == (finetune == "true")


def test_a_plain_folder_is_dated_and_placed_by_exif_and_goes_to_the_detector(photo_home):
    home = photo_home
    for name, position, when in [
        ("Lisbon/a.jpg", None, "2021:03:01 10:00:00"),
        ("Lisbon/undated.jpg", None, None),
        ("DCIM/100/b.jpg", ("S", (33, 52, 0), "E", (151, 12, 0)), "2021:03:02 10:00:00"),
        ("DCIM/100/sea.jpg", ("N", (1, 0, 0), "W", (30, 0, 0)), "2021:03:02 10:00:00"),
    ]:
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: when} if when else {}
        exif[ExifTags.IFD.GPSInfo] = dict(enumerate(position or (), 1))
        (path := home.inputs / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (320, 240), "skyblue").save(path, exif=exif)
    home.refresh()
    rejected = home.frame("SELECT item, left(reason, 7) FROM rejected ORDER BY item").rows()
    assert rejected == [("DCIM/100/sea.jpg", "far fro"), ("Lisbon/undated.jpg", "undated")]
    assert home.frame("FROM detections").rows() == [
        (c, "photo with nobody", 1) for c in ("lisbon", "sydney")
    ]


def test_people_are_found_in_real_scenes(photo_home, real_data):
    images = [str(path) for path in sorted((real_data / "scenes/images").iterdir())[:10]]
    photo_home.write(
        "photos/a.csv",
        pl.DataFrame({"image": images, "city": "Oslo", "date": datetime(2021, 1, 4)}),
    )
    photo_home.refresh()
    outcomes = dict(photo_home.frame("SELECT outcome, count FROM detections").rows())
    assert photo_home.column("SELECT count(*) FROM people") == [outcomes["kept"]]
    assert outcomes["kept"] >= 8
    assert photo_home.facts("people", "oslo")[EMBEDDED] == outcomes["kept"]
    assert photo_home.facts("embeddings", "oslo")[EMBEDDED] == 0


def test_images_by_url_are_fetched_once_and_dead_links_rejected(photo_home):
    home = photo_home
    home.configure('[downloads]\nprivate_hosts = ["127.0.0.1"]\nretries = 0')
    with image_server() as server:
        links = [f"{server.url}/{path}" for path in ("person/1", "person/2", "gone", "busy")]
        table = pl.DataFrame(
            {
                "url": links,
                "city": "Oslo",
                "date": "2021-01-04",
                "x1": 0,
                "y1": 0,
                "x2": 99,
                "y2": 99,
            }
        )
        home.write("photos/a.csv", table)
        home.refresh()
        assert sorted(home.column("SELECT item FROM rejected")) == sorted(links[2:])
        home.refresh()
    assert home.column("SELECT item FROM rejected") == [links[2]]
    assert server.requests == {"/person/1": 1, "/person/2": 1, "/gone": 1, "/busy": 2}
