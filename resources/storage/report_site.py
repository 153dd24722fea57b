"""The `report/` folder: its pages, data and pictures, with nothing left over from before."""

import json
from collections.abc import Mapping
from importlib.resources import files

import polars as pl

from geostyle.core.hashing import digest
from geostyle.core.threads import map_with_prefetch
from geostyle.report.thumbnails import thumbnail
from geostyle.settings import ReportSettings
from geostyle.tables.catalog import SEEN_IMAGES
from geostyle.tables.common import PERSON_KEY
from geostyle.tables.people import CROP_CORNERS, EMBEDDED
from geostyle.vision.images import InvalidImageError
from resources.home import Home
from resources.images.image_store import Images
from resources.inference.model_runner import whole_images
from resources.storage.atomic import write_whole
from resources.storage.table_store import Store


class ReportSite:
    def __init__(self, home: Home, store: Store, images: Images, settings: ReportSettings) -> None:
        self._root, self._store, self._images = home.report.parent, store, images
        self._photos = settings.photos
        self._used: set[str] = set()

    def data(self, name: str, content: Mapping[str, object]) -> None:
        """As a script, since a page opened from disk may not fetch files."""
        text = json.dumps(content, default=str, separators=(",", ":"))
        self._write(f"data/{name}.js", f"received({json.dumps(name)},{text})".encode())

    def people(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows.is_empty() or self._photos == "none":
            return rows.clear().with_columns(picture=pl.lit(""))
        known = self._store.read(
            EMBEDDED, rows["city"][0], columns=[*PERSON_KEY, "path", "key", *CROP_CORNERS]
        )
        return self._pictured(
            rows.join(known, on=PERSON_KEY, maintain_order="left"), self._photos == "blurred"
        )

    def products(self, rows: pl.DataFrame) -> pl.DataFrame:
        known = self._store.read(SEEN_IMAGES, rows["catalog"][0]).unique("item", keep="first")
        known = known.join(rows, on="item", how="semi")
        return self._pictured(whole_images(known).with_columns(known["item"]), blur=False)

    def finish(self) -> None:
        """Writes the pages, and deletes every data file and picture that this report does not use."""
        for page in (files("geostyle.report") / "site").iterdir():
            self._write(page.name, page.read_bytes())
        for path in (*self._root.glob("data/*"), *self._root.glob("pictures/*")):
            if path.relative_to(self._root).as_posix() not in self._used:
                path.unlink()

    def _pictured(self, rows: pl.DataFrame, blur: bool) -> pl.DataFrame:
        def picture(row: tuple[int, str, list[float]]) -> str | None:
            key, path, box = row
            if not (self._root / (name := f"pictures/{digest(key, blur)[:20]}.jpg")).exists():
                try:
                    write_whole(
                        self._root / name, thumbnail(self._images.file(path), box, blur), sync=False
                    )
                except InvalidImageError, FileNotFoundError, PermissionError:
                    return None
            self._used.add(name)
            return name

        crops = rows.unique("key").select("key", "path", box=pl.concat_list(CROP_CORNERS))
        names = pl.Series(list(map_with_prefetch(picture, crops.rows(), 64)), dtype=pl.String)
        return rows.join(
            crops.select("key", picture=names).drop_nulls(), on="key", maintain_order="left"
        )

    def _write(self, name: str, data: bytes) -> None:
        self._used.add(name)
        write_whole(self._root / name, data, sync=False)
