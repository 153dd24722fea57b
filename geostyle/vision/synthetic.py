"""Generated images with the statistics of photos, for calibrating and checking models."""

import numpy as np
from PIL import Image, ImageDraw

_SHAPE_COUNT = 1500


def generate_image(width: int, height: int, seed: int) -> Image.Image:
    """Overlapping ellipses whose sizes follow a power law: the "dead leaves" image model."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, (width, height), (_SHAPE_COUNT, 2))
    radii = max(width, height) / 128 / rng.uniform(5e-4, 1, (_SHAPE_COUNT, 1)) ** 0.55
    radii = radii * rng.uniform(0.5, 2, centres.shape)
    colours = rng.uniform(0, 255, (_SHAPE_COUNT, 1)) + rng.normal(0, 50, (_SHAPE_COUNT, 3))
    image = Image.new("RGB", (width, height), "gray")
    draw = ImageDraw.Draw(image)
    boxes = np.hstack([centres - radii, centres + radii]).tolist()
    for box, colour in zip(boxes, colours.clip(0, 255).astype(int).tolist(), strict=True):
        draw.ellipse(box, tuple(colour))
    return image
