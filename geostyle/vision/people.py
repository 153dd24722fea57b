"""Tables of people, with the crop that the models see of each."""

import numpy as np
import polars as pl

from geostyle.settings import DetectorSettings
from geostyle.tables.common import CORNERS
from geostyle.tables.people import CROP_CORNERS
from geostyle.vision.images import WHOLE_IMAGE
from geostyle.vision.regions import OUTCOMES, compute_crop_keys, select_people

_X1, _Y1, _X2, _Y2 = map(pl.col, CORNERS)
_WIDTH, _HEIGHT = _X2 - _X1, _Y2 - _Y1


def detected_people(detections: dict[int, bytes], settings: DetectorSettings) -> pl.DataFrame:
    """A row for each person that a `Detector` found: `content`, the box, the crop and `outcome`."""
    people = select_people(list(detections.values()), settings.threshold, settings.min_height)
    corners = np.hstack([people.boxes, people.crops]).T
    return pl.DataFrame(dict(zip([*CORNERS, *CROP_CORNERS], corners, strict=True))).with_columns(
        content=np.array(list(detections), np.int64)[people.photo_indices],
        outcome=pl.Series(OUTCOMES).gather(people.outcomes),
    )


def main_people(photos: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Each row with the crop of its photo's largest person, or of the whole if none was found."""
    largest = found.sort(_WIDTH * _HEIGHT, *CORNERS).unique("content", keep="last")
    rows = photos.join(largest.select("content", *CROP_CORNERS), on="content", how="left")
    sides = zip(CROP_CORNERS, WHOLE_IMAGE, strict=True)
    return rows.with_columns(pl.col(name).fill_null(side) for name, side in sides)


def with_given_crops(rows: pl.DataFrame) -> pl.DataFrame:
    """A given box is used as it is."""
    return rows.with_columns(**dict(zip(CROP_CORNERS, CORNERS, strict=True)))


def with_keys(people: pl.DataFrame) -> pl.DataFrame:
    """Adds the key of each person's embedding: a hash of the image's bytes and the crop."""
    crops = people.select(CROP_CORNERS).to_numpy()
    return people.with_columns(key=compute_crop_keys(people["content"].to_numpy(), crops))
