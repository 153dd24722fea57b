"""Decoding a file with Pillow to upright sRGB pixels, at no higher a resolution than needed."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from geostyle.core.arrays import Pixels

MAX_PIXELS = 256_000_000
"""The largest phone sensors give 200 million."""

MAX_IMAGE_BYTES = 256 * 2**20

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"),
    *(".heic", ".heif", ".avif"),
}
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF")

# By EXIF orientation. `ImageOps.exif_transpose` also rewrites the tags, and fails on a mistyped one.
_TRANSPOSES: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

type Box = Sequence[float]
"""x1, y1, x2 and y2, in pixels of the upright image at its full resolution."""

WHOLE_IMAGE = (0.0, 0.0, 1e9, 1e9)


@dataclass(frozen=True)
class ImageJob:
    """One file, and the box to crop from it for each cache key."""

    path: Path
    boxes: dict[int, Box]


class InvalidImageError(Exception):
    """Its message is the reason that goes to `rejected`."""


class ImageFile:
    """A file's bytes and header. Its pixels are decoded when `decode` or `crop` first needs them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._decoded: Image.Image | None = None
        with open_image(self.data) as image:
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            # Pillow applies a TIFF's orientation itself.
            self._transpose = None if image.format == "TIFF" else _TRANSPOSES.get(orientation)
            is_rotated = self._transpose is not None and orientation in (5, 6, 7, 8)
            self.size = image.size[::-1] if is_rotated else image.size
            self.width, self.height = self.size
            profile = image.info.get("icc_profile")
            self.is_plain_jpeg = (
                (image.format, image.mode) == ("JPEG", "RGB")
                and self.data.endswith(b"\xff\xd9")
                and not (profile and _get_srgb_transform(profile, image.mode))
                and (orientation == 1 or "xmp" not in image.info)
            )
            """Whether it is a complete sRGB JPEG that any decoder gives the same picture of."""

    def decode(self, boxes: Sequence[Box], size: tuple[int, int]) -> Image.Image:
        """Decode at a resolution that leaves each of `boxes` at least `size`, (width, height).

        An earlier decoding is reused if its resolution is high enough.
        """
        scale = max(
            side / max(min(box[2 + axis], limit) - box[axis], side)
            for box in boxes
            for axis, (side, limit) in enumerate(zip(size, self.size, strict=True))
        )
        if self._decoded is None or self._decoded.width < math.floor(self.width * scale):
            with open_image(self.data) as image:
                image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
                image.load()
                converted = _convert_to_srgb(image)
            transpose = self._transpose
            self._decoded = converted if transpose is None else converted.transpose(transpose)
        return self._decoded

    def crop(self, box: Box, size: tuple[int, int]) -> Pixels:
        """The part of `box` that lies in the image, resized to `size`; shape (height, width, 3)."""
        clipped = clip_box(box, *self.size)
        image = self.decode([clipped], size)
        scale = np.divide(image.size * 2, self.size * 2)
        x1, y1, x2, y2 = np.minimum(clipped * scale, image.size * 2)
        return np.array(image.resize(size, Image.Resampling.BICUBIC, (x1, y1, x2, y2), 3.0))


def clip_box(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies in the image."""
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    if min(x2 - x1, y2 - y1) < 1:
        raise InvalidImageError(f"its box lies outside the {width}×{height} image")
    return x1, y1, x2, y2


@contextmanager
def open_image(source: Path | bytes) -> Iterator[Image.Image]:
    """The image with only its header read. Any fault in it is raised as `InvalidImageError`."""
    _configure_pillow()
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        try:
            with Image.open(file, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                yield image
        except Image.DecompressionBombError:
            raise InvalidImageError(f"too large: it has over {MAX_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise InvalidImageError("unreadable: it is not an image of a known format") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
            raise InvalidImageError(f"unreadable: {error}") from None


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    """Eight bits a channel, with anything transparent on white."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and (transform := _get_srgb_transform(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB")


@lru_cache(maxsize=32)
def _get_srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, or is invalid."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode not in ("RGB", "CMYK") or "sRGB" in (source.profile.profile_description or ""):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None


@cache
def _configure_pillow() -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
