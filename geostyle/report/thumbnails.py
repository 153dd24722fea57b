"""Small pictures for the report. They are made from pixels alone, so they carry no EXIF."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from geostyle.vision.images import Box, ImageFile, clip_box

SIDE = 176

_HEAD, _NECK = 0.38, 0.46  # of a crop's height: blurred wholly to the first, fading to the second


def thumbnail(path: Path, box: Box, blur_head: bool) -> bytes:
    """A JPEG of the box. No face is looked for: the head is taken to be in the crop's top part."""
    picture = ImageFile(path.read_bytes())
    x1, y1, x2, y2 = clip_box(box, picture.width, picture.height)
    scale = SIDE / max(x2 - x1, y2 - y1)
    size = (max(round((x2 - x1) * scale), 1), max(round((y2 - y1) * scale), 1))
    image = Image.fromarray(picture.crop(box, size))
    if blur_head:
        cover = np.interp(np.linspace(0, 1, size[1]), [_HEAD, _NECK], [255, 0]).astype(np.uint8)
        mask = Image.fromarray(cover[:, None].repeat(size[0], axis=1))
        image = Image.composite(image.filter(ImageFilter.GaussianBlur(SIDE / 22)), image, mask)
    image.save(data := io.BytesIO(), "JPEG", quality=80)
    return data.getvalue()
