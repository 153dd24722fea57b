"""Which detected people can be judged, and the crop that the models see of each.

Boxes have shape (people, 4), and `image_sizes` holds each one's image width and height.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.hashing import row_keys

OUTCOMES = KEPT, TOO_SMALL, CUT_OFF = ("kept", "too small", "cut off")

_EDGE_PIXELS = 2


class DetectedPeople(NamedTuple):
    photo_indices: IntArray
    boxes: FloatArray
    crops: FloatArray
    outcomes: IntArray
    """Indices into `OUTCOMES`."""


def serialize_detections(people: FloatArray, width: int, height: int) -> bytes:
    """The cached form of rows of x1, y1, x2, y2 (as fractions of the image) and score.

    It is float32: a row of the image's size with a score of 0, then the rows in whole pixels.
    """
    boxes = (people[:, :4].clip(0, 1) * (width, height, width, height)).round()
    rows = np.vstack([[0, 0, width, height, 0], np.column_stack([boxes, people[:, 4]])])
    return rows.astype(np.float32).tobytes()


def select_people(detections: Sequence[bytes], threshold: float, min_height: int) -> DetectedPeople:
    """The people of each photo's serialized `detections` whose score reaches `threshold`."""
    rows = np.frombuffer(b"".join(detections), np.float32).reshape(-1, 5).astype(float)
    is_header = rows[:, 4] == 0
    is_person = rows[:, 4] >= threshold
    photo_indices = (is_header.cumsum() - 1)[is_person]
    boxes, image_sizes = rows[is_person, :4], rows[is_header, 2:4][photo_indices]
    outcomes = _classify_boxes(boxes, image_sizes, min_height)
    return DetectedPeople(photo_indices, boxes, _compute_torso_crops(boxes, image_sizes), outcomes)


def compute_crop_keys(contents: IntArray, crops: FloatArray) -> IntArray:
    """The cache key of each crop's embedding: a hash of the image's hash and the crop's corners."""
    return row_keys(np.column_stack([contents, (crops * 100).round().astype(np.int64)]))


def _compute_torso_crops(boxes: FloatArray, image_sizes: FloatArray) -> FloatArray:
    """The top of each box, about down to the hips.

    A tall box holds a whole standing person, of whom that is a little over half. A wide one holds
    someone seated or seen from the waist up, and is taken whole.
    """
    x1, y1, x2, y2 = boxes.T
    height = np.minimum(y2 - y1, np.maximum(0.58 * (y2 - y1), 1.4 * (x2 - x1)))
    half_width, middle = np.maximum(1.1 * (x2 - x1), 0.7 * height) / 2, (x1 + x2) / 2
    corners = [middle - half_width, y1 - 0.04 * height, middle + half_width, y1 + height]
    return np.column_stack(corners).round().clip(0, np.tile(image_sizes, 2))


def _classify_boxes(boxes: FloatArray, image_sizes: FloatArray, min_height: int) -> IntArray:
    (x1, y1, x2, y2), (image_width, image_height) = boxes.T, image_sizes.T
    width, height = x2 - x1, y2 - y1
    at_side = (x1 <= _EDGE_PIXELS) | (x2 >= image_width - _EDGE_PIXELS)
    at_top, at_bottom = y1 <= _EDGE_PIXELS, y2 >= image_height - _EDGE_PIXELS
    only_side = at_side & (width < 0.25 * height)
    only_legs = at_top & (height < 0.6 * image_height)
    only_head = at_bottom & (height < 0.8 * width) & (height < 0.4 * image_height)
    is_small = (height < min_height) | (width < min_height / 5)
    choices = [OUTCOMES.index(TOO_SMALL), OUTCOMES.index(CUT_OFF)]
    return np.select([is_small, only_side | only_legs | only_head], choices, OUTCOMES.index(KEPT))
