"""Plain folders of photos, which their EXIF dates and places."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from PIL.ExifTags import GPS, IFD, Base

from geostyle.core.gazetteer import Gazetteer
from geostyle.inputs.parsing.sheet import LINE, Sheet
from geostyle.inputs.readers.manifests import read_manifest
from geostyle.inputs.reading import Reading, split_rejected
from geostyle.settings import InputSettings
from geostyle.vision.images import InvalidImageError, open_image

PHOTOS_FOLDER = "inputs/photos/"


def exif_facts(path: Path) -> dict[str, Any]:
    """Columns of the `exif` table. The file's own date and the date of an edit are not used."""
    try:
        with open_image(path) as image:
            exif = image.getexif()
            shot, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    except InvalidImageError as reason:
        return {"problem": str(reason)}
    except OSError as error:
        return {"problem": f"unreadable: {error.strerror}"}
    when = str(shot.get(Base.DateTimeOriginal) or shot.get(Base.DateTimeDigitized) or "")
    zone = str(shot.get(Base.OffsetTimeOriginal) or "")
    return {
        "taken_at": when[:19] + zone.strip("\0 :") if when.strip("\0 :0") else None,
        "latitude": _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
        "longitude": _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
    }


def _degrees(parts: Any, side: Any) -> float | None:
    if not (isinstance(parts, tuple) and len(parts) == 3):
        return None
    degrees = sum(float(part) / 60**i for i, part in enumerate(parts))
    return (-degrees if str(side)[:1] in "SW" and side else degrees) if degrees <= 180 else None


def read_folder(
    exif: pl.DataFrame, name: str | None, gazetteer: Gazetteer, settings: InputSettings
) -> Reading:
    """The photos of the folder `name`, or of no folder, from their rows of the `exif` table.

    A folder named for a known city is that city. Under any other name, such as `DCIM`, the GPS
    position decides, and the name is the city only of a folder in which no photo has one.
    """
    source = PHOTOS_FOLDER + (name or "")
    frame = exif.with_columns(
        source=pl.lit(source),
        image=pl.col("path").str.strip_prefix(PHOTOS_FOLDER),
        reason="problem",
    )
    frame, unreadable = split_rejected(frame, pl.col("image"))
    positioned = (frame["latitude"].fill_null(0) != 0).any()
    city = name if name and (gazetteer.town(name) or not positioned) else None
    cells = frame.select("image", "taken_at", "latitude", "longitude", city=pl.lit(city))
    sheet = Sheet(source, cells.cast(pl.String).with_row_index(LINE, 1))
    reading = read_manifest(sheet, PHOTOS_FOLDER, gazetteer, settings)
    return replace(reading, rejected=pl.concat([unreadable, reading.rejected]))
