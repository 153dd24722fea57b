"""A generated catalog of drawn garments."""

from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

_SIDE = 160
_COLOURS = ("black", "navy", "red", "green", "yellow", "pink")
_PATTERNS = ("plain", "striped", "dotted")
_OUTLINES = {  # the right half, from the neck down
    "T-shirt": [(12, 25), (35, 22), (65, 50), (50, 66), (36, 54), (36, 135)],
    "dress": [(10, 22), (22, 10), (25, 45), (18, 68), (52, 150)],
    "sweater": [(12, 22), (36, 22), (70, 118), (54, 124), (36, 66), (36, 135)],
}


def drawn_garment(kind: str, colour: str, pattern: str, rng: np.random.Generator) -> Image.Image:
    """On a transparent ground."""
    cloth = Image.new("RGBA", (_SIDE, _SIDE), colour)
    draw, step = ImageDraw.Draw(cloth), int(rng.integers(12, 20))
    for y in range(0, _SIDE, step):
        if pattern == "striped":
            draw.rectangle((0, y, _SIDE, y + step // 3), "ivory")
        for x in range(0, _SIDE * (pattern == "dotted"), step):
            draw.ellipse((x, y, x + 6, y + 6), "ivory")
    half = [(x * rng.uniform(0.92, 1.08), y) for x, y in _OUTLINES[kind]]
    outline = [(80 + x, y) for x, y in half] + [(80 - x, y) for x, y in reversed(half)]
    mask = Image.new("L", cloth.size)
    ImageDraw.Draw(mask).polygon(outline, 255)
    cloth.putalpha(mask)
    return cloth


def write_catalog(folder: Path, items: int, seed: int = 0) -> None:
    """Stripes are planted as rising, and items of one colour and pattern as alike."""
    rng, rows = np.random.default_rng(seed), []
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for number in range(items):
        kind, colour, pattern = (
            str(rng.choice(list(each))) for each in (_OUTLINES, _COLOURS, _PATTERNS)
        )
        drawn_garment(kind, colour, pattern, rng).save(
            folder / (image := f"images/{number:04}.png")
        )
        added = date(2024, 1, 1) + timedelta(
            days=int(rng.integers(300 * (pattern == "striped"), 540))
        )
        rows.append((f"{number:04}", image, f"{pattern.title()} {kind}", colour, added))
    products = pl.DataFrame(rows, ["item", "image", "title", "colour", "added"], orient="row")
    products.write_csv(folder / "products.csv")
    looks = {item: (title.split()[0], colour) for item, _, title, colour, _ in rows[:60]}
    pairs = [(a, b, int(looks[a] == looks[b])) for a, b in combinations(looks, 2)]
    pl.DataFrame(pairs, ["item_a", "item_b", "similar"], orient="row").write_csv(
        folder / "pairs.csv"
    )
