"""Drawn people, for a city whose photos are generated."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 160, 240

_TOPS = ("black", "black", "white", "gray", "navy", "royalblue", "firebrick", "seagreen", "hotpink")
_SKINS = ("#f1c9a5", "#d9a074", "#a96b43", "#6f4528")
_HAIR = ("#201510", "#5a3a1e", "#b58b4c", "#777777")
_WALLS = ("#c9d3dc", "#d8cfc4", "#b9c4b8", "#cfc8d8")
_WORDS = ("street", "friends", "weekend", "coffee", "walk", "city", "style", "happy", "sunday")


def drawn_person(rng: np.random.Generator, top: str | None = None) -> Image.Image:
    """Someone standing before a wall, in a top of the colour given or of any usual one."""
    image = Image.new("RGB", (WIDTH, HEIGHT), rng.choice(_WALLS))
    draw = ImageDraw.Draw(image)
    x, skin = WIDTH // 2 + int(rng.integers(-8, 9)), rng.choice(_SKINS)
    colour, half = top or rng.choice(_TOPS), int(rng.integers(28, 36))
    sleeve = int(rng.choice([112, 165]))
    draw.rectangle((x - half + 3, 175, x + half - 3, HEIGHT), rng.choice(["#27354f", "#333333"]))
    draw.rectangle((x - 7, 55, x + 7, 80), skin)
    for side in (-1, 1):
        draw.line((x + side * half, 84, x + side * (half + 16), 180), skin, 13)
        reach = half + 16 * (sleeve - 84) / 96
        draw.line((x + side * (half - 2), 78, x + side * reach, sleeve), colour, 19)
    draw.rounded_rectangle((x - half, 72, x + half, 180), 10, colour)
    if not top and rng.random() < 0.2:
        for y in range(86, 176, 14):
            draw.rectangle(
                (x - half, y, x + half, y + 5), "black" if colour == "white" else "white"
            )
    draw.pieslice((x - 11, 62, x + 11, 83), 0, 180, skin)
    draw.ellipse((x - 21, 12, x + 21, 58), rng.choice(_HAIR))
    draw.ellipse((x - 17, 23, x + 17, 66), skin)
    for side in (-1, 1):
        draw.ellipse((x + 7 * side - 2, 40, x + 7 * side + 2, 44), "black")
    draw.arc((x - 7, 48, x + 7, 58), 20, 160, "black")
    return image


def write_photos(
    manifest: Path,
    city: str,
    start: date,
    weeks: int,
    people: int,
    crowd_weeks: Sequence[int] = (),
    seed: int = 0,
) -> None:
    """A manifest and `people` drawn photos a week. In `crowd_weeks`, most march in yellow."""
    rng = np.random.default_rng(seed)
    (manifest.parent / manifest.stem).mkdir(parents=True, exist_ok=True)
    rows = []
    for week in range(weeks):
        for person in range(people):
            marching = week in crowd_weeks and person < 0.7 * people
            image = f"{manifest.stem}/{week:03}-{person:03}.jpg"
            drawn_person(rng, "gold" if marching else None).save(
                manifest.parent / image, quality=90
            )
            when = timedelta(weeks=week, days=int(rng.integers(7)), hours=int(rng.integers(8, 22)))
            taken_at = datetime(start.year, start.month, start.day) + when
            words = [*rng.choice(_WORDS, 2), *["#sunparade"] * marching]
            rows.append((image, city, taken_at, f"u{rng.integers(10_000)}", " ".join(words)))
    columns = ["image", "city", "taken_at", "user", "caption"]
    table = pl.DataFrame(rows, columns, orient="row").with_columns(x1=0, y1=0, x2=WIDTH, y2=HEIGHT)
    table.write_csv(manifest, datetime_format="%Y-%m-%d %H:%M:%S")
