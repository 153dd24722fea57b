"""From photos with no boxes to attributes, through `geostyle refresh`, beside another release.

`GEOSTYLE_BASELINE` names the other release's `geostyle` command. Without it, only this one runs.
Each home has been refreshed once with one photo, so its prompts are embedded already.
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
import torch
from PIL import Image
from torchvision.ops import box_iou

from benchmarks.harness import COMMAND, data, geostyle, scratch_home, show
from geostyle.settings import DetectorSettings
from geostyle.tables.people import PHOTOS
from geostyle.vision.regions import select_people
from resources.storage.inference_cache import Cache
from resources.storage.table_store import Store

MIN_HEIGHT = 100
MIN_IOU = 0.5
HELD_OUT_COUNT = 200  # the detector's constants were chosen on the other masked outfits
LARGE_PIXELS = 12_000_000


def load_outfits():
    """Each held-out photo's path, and the box of its one masked person."""
    masks = sorted(map(str, data("outfits/masks").iterdir()))
    np.random.default_rng(0).shuffle(masks)
    truth = {}
    for mask in map(Path, masks[-HELD_OUT_COUNT:]):
        path = mask.parent.parent / "images" / f"{mask.stem}.jpg"
        foreground = Image.fromarray(np.asarray(Image.open(mask)) > 0).resize(Image.open(path).size)
        truth[path] = np.array([foreground.getbbox()], float)
    return truth


def load_scenes():
    boxes = pl.read_csv(data("scenes/boxes.csv"))
    return {
        path: boxes.filter(image=f"images/{path.name}").drop("image").to_numpy().astype(float)
        for path in sorted(data("scenes/images").iterdir())
    }


def enlarge_photo(path, directory):
    """A 12-megapixel copy, with enough noise to give it a camera file's size."""
    image = Image.open(path).convert("RGB")
    scale = (LARGE_PIXELS / image.width / image.height) ** 0.5
    pixels = np.asarray(image.resize((round(image.width * scale), round(image.height * scale))))
    noise = np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32) * 5
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(
        directory / path.name, quality=90
    )
    return directory / path.name


def refresh_photos(home, command, city, paths):
    """The seconds of the refresh and of its photo assets, and each photo's boxes as fractions."""
    manifest = pl.DataFrame({"image": list(map(str, paths)), "city": city, "date": "2021-01-04"})
    manifest.write_csv(home.inputs / f"photos/{city}.csv")
    seconds = geostyle(home, "refresh", command=command)
    store = Store(home.store)
    stages = ("photos", "people", "embeddings", "attributes")
    asset_seconds = sum(store.receipt(stage, city).facts["seconds"] for stage in stages)
    contents = dict(store.read(PHOTOS, city, columns=["path", "content"]).rows())
    keys = np.array([contents[str(path)] for path in paths])
    cached = Cache(next(home.store.glob("cache/detections-*.sqlite"))).get(keys)
    threshold = DetectorSettings().threshold
    boxes = [
        select_people([cached[key]], threshold, 0).boxes / (Image.open(path).size * 2)
        for path, key in zip(paths, keys.tolist(), strict=True)
    ]
    return seconds, asset_seconds, boxes


def compute_match_rate(subjects, candidates):
    """The share of the tall boxes in `subjects` that match a box in `candidates`, one to one."""
    matched = []
    for own, others in zip(subjects, candidates, strict=True):
        overlaps = box_iou(torch.tensor(own), torch.tensor(others)).numpy()
        is_matched = np.zeros(len(own), bool)
        while overlaps.size and overlaps.max() >= MIN_IOU:
            row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
            is_matched[row], overlaps[row], overlaps[:, column] = True, 0, 0
        matched += is_matched[own[:, 3] - own[:, 1] >= MIN_HEIGHT].tolist()
    return f"{np.mean(matched):.1%} of {len(matched)}"


def main():
    commands = {"baseline": os.environ.get("GEOSTYLE_BASELINE"), "GeoStyle": COMMAND}
    commands = {name: command for name, command in commands.items() if command}
    outfits, scenes, rows = load_outfits(), load_scenes(), []
    sets = {
        "outfits": (outfits, False),
        "scenes": (scenes, False),
        "outfits-12mp": (dict(list(outfits.items())[:100]), True),
        "scenes-12mp": (scenes, True),
    }
    for name in [name for name in sets if name in sys.argv] or sets:
        (truth, is_large), baseline = sets[name], None
        with scratch_home() as copies:
            paths = [enlarge_photo(path, copies.root) if is_large else path for path in truth]
            for release, command in commands.items():
                with scratch_home() as home:
                    refresh_photos(home, command, "oslo", [data("clothing/images/000001.jpg")])
                    seconds, asset_seconds, fractions = refresh_photos(home, command, "rome", paths)
                boxes = [
                    each * (Image.open(p).size * 2)
                    for each, p in zip(fractions, truth, strict=True)
                ]
                baseline = baseline or boxes
                rows.append(
                    {
                        "photos": f"{len(paths)} {name}",
                        "release": release,
                        "refresh, s": seconds,
                        "photo assets, s": asset_seconds,
                        "recall": compute_match_rate(truth.values(), boxes),
                        # Only an outfit's main person is labelled, so its precision is not known.
                        "precision": compute_match_rate(boxes, truth.values())
                        if "scenes" in name
                        else "",
                        "of first's boxes": compute_match_rate(baseline, boxes),
                        "among first's boxes": compute_match_rate(boxes, baseline),
                    }
                )
    show(f"Photos to attributes; people at least {MIN_HEIGHT} px tall in the original", rows)


if __name__ == "__main__":
    main()
