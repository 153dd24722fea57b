"""The first asset: reads each changed input once, and splits it by city."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from assets.core.fingerprint import code_version
from assets.core.stage import Tables, first_asset
from geostyle.core.gazetteer import Gazetteer
from geostyle.core.hashing import digest
from geostyle.core.threads import map_with_prefetch
from geostyle.errors import InputError
from geostyle.inputs.discovery import files_under, stamps
from geostyle.inputs.readers.exif import PHOTOS_FOLDER, exif_facts, read_folder
from geostyle.inputs.readers.published import has_archive
from geostyle.inputs.reading import Reading
from geostyle.inputs.registry import is_table, read_input
from geostyle.settings import Settings
from geostyle.tables.inputs import EXIF, MANIFEST_ROWS, PLACES, REJECTED, SOURCES
from geostyle.vision.images import IMAGE_SUFFIXES
from resources.home import INPUT_FOLDERS, Home
from resources.progress import Reporter
from resources.storage.table_store import SHARED, Store


def _listing(home: Home) -> tuple[list[str], dict[str, list[str]]]:
    """The files to read as tables, and the images of each folder of photos that holds no table."""
    tables: list[str] = []
    folders = defaultdict(list)
    for kind in INPUT_FOLDERS:
        for name in files_under(home.inputs / kind):
            source, top = f"inputs/{kind}/{name}", name.partition("/")[0] if "/" in name else ""
            if "." + name.rpartition(".")[2].lower() in IMAGE_SUFFIXES:
                if kind == "photos":
                    folders[top].append(source)
            elif kind == "counts" or not top or is_table(Path(name)):
                tables.append(source)
    plain = {
        top: images
        for top, images in folders.items()
        if not any(source.startswith(f"{PHOTOS_FOLDER}{top}/") for source in tables)
    }
    return tables, plain


def _table_stamps(home: Home, tables: list[str]) -> list[tuple[int, bool]]:
    archives = [has_archive((home.root / table).resolve().parent) for table in tables]
    return list(zip(stamps(home.root, tables).tolist(), archives, strict=True))


def input_stamps(home: Home) -> str:
    tables, folders = _listing(home)
    images = [image for each in folders.values() for image in each]
    return digest(tables, _table_stamps(home, tables), images, stamps(home.root, images).tolist())


def files_are_readable(store: Store) -> str | None:
    """Every input file can be read. One that cannot holds back only the cities that it fed."""
    return "\n".join(store.read(SOURCES)["problem"].drop_nulls().unique(maintain_order=True))


@first_asset(
    "inputs",
    {"polars"},
    writes=[SOURCES, PLACES, EXIF, REJECTED],
    settings=["inputs", "places", "vision.attributes", "vision.phrases"],
    watches=input_stamps,
    checks=[files_are_readable],
)
def ingest(home: Home, store: Store, settings: Settings, reporter: Reporter) -> Tables:
    """Reads each input file that changed, and splits its rows by city or catalog."""
    gazetteer = Gazetteer(settings.places)
    tables, folders = _listing(home)
    index = _Index(store, settings)
    files = zip(tables, _table_stamps(home, tables), strict=True)
    for source, stamp in reporter.track(files, "Reading inputs", len(tables)):
        index.add(source, stamp, partial(read_input, home.root, source, gazetteer, settings))

    exif = [EXIF.empty()]
    for top, images in _unlisted(folders, index, store):
        exif.append(facts := _exif(images, home, store, reporter))
        read = partial(read_folder, facts, top or None, gazetteer, settings.inputs)
        index.add(PHOTOS_FOLDER + top, facts.select("path", "stamp").rows(), read)

    sources = pl.concat(index.sources).sort("source", maintain_order=True)
    store.keep_pieces({*sources["piece"], *index.before["piece"]})  # a running city may read both
    broken = sources.drop_nulls("problem").unique("source", maintain_order=True)
    rejected = [
        store.read_pieces(REJECTED, sources.filter(kind="rejected")["piece"]),
        REJECTED.conform(broken.with_columns(item="source", reason="problem")),
    ]
    reporter.facts |= {
        "files read": index.read,
        "files reused": len(index.sources) - 1 - index.read,
    }
    return {
        SOURCES: sources,
        PLACES: pl.concat(index.places),
        EXIF: pl.concat(exif),
        REJECTED: pl.concat(rejected),
    }


class _Index:
    """The new `sources` and `places` tables, which keep the old rows of unchanged files."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        vocabulary = (settings.vision.attributes, settings.vision.phrases)
        self._how = digest(code_version(), settings.inputs, settings.places, vocabulary)
        self.before, self._places_before = store.read(SOURCES), store.read(PLACES)
        self.sources, self.places = [SOURCES.empty()], [PLACES.empty()]
        self.read = 0

    def add(self, source: str, stamp: object, read: Callable[[], Reading]) -> None:
        version = digest(self._how, stamp)
        rows, places = self.before.filter(source=source), self._places_before.filter(source=source)
        if rows.is_empty() or rows["version"][0] != version:
            self.read += 1
            try:
                reading = read()
            except InputError as error:
                rows = rows if rows.height else self._pieces(Reading("rejected", REJECTED.empty()))
                rows = rows.with_columns(problem=pl.lit(str(error)))
            else:
                rows, places = self._pieces(reading), pl.DataFrame(list(reading.places))
        named = {"source": pl.lit(source), "version": pl.lit(version)}
        self.sources.append(SOURCES.conform(rows.with_columns(**named)))
        self.places.append(
            PLACES.conform(places.with_columns(**named) if places.height else places)
        )

    def _pieces(self, reading: Reading) -> pl.DataFrame:
        pieces: list[tuple[object, ...]] = [
            ("rejected", None, self._store.put_piece(reading.rejected), None)
        ]
        by = [name for name in ("city", "catalog") if name in reading.rows.columns]
        parts = reading.rows.partition_by(by) if by else [reading.rows] * bool(reading.rows.height)
        for rows in parts:
            last = rows.select(pl.col("^(week|taken_at)$").max().cast(pl.Date))
            partition = rows[by[0]][0] if by else SHARED
            piece = self._store.put_piece(rows)
            pieces.append((reading.kind, partition, piece, last.item() if last.width else None))
        return pl.DataFrame(pieces, ["kind", "partition", "piece", "last"], orient="row")


def _unlisted(
    folders: dict[str, list[str]], index: _Index, store: Store
) -> Iterator[tuple[str, list[str]]]:
    """The plain folders. One that a manifest lists any image of belongs to that manifest."""
    if folders:
        pieces = pl.concat(index.sources).filter(kind="photos")["piece"]
        paths = store.read_pieces(MANIFEST_ROWS, pieces, ["path"])["path"]
        rejected = store.read_pieces(
            REJECTED, pl.concat(index.sources).filter(kind="rejected")["piece"]
        )
        paths = pl.concat([paths, PHOTOS_FOLDER + rejected["item"]])
        listed = set(paths.str.extract(f"^{PHOTOS_FOLDER}([^/]*/|)").drop_nulls().unique())
        for top, images in folders.items():
            if (f"{top}/" if top else "") not in listed:
                yield top, images


def _exif(images: list[str], home: Home, store: Store, reporter: Reporter) -> pl.DataFrame:
    now = pl.DataFrame({"path": images, "stamp": stamps(home.root, images)})
    known = store.read(EXIF).join(now, on=["path", "stamp"], how="semi")
    new = now.join(known, on="path", how="anti")
    facts = map_with_prefetch(
        lambda row: row | exif_facts(home.root / row["path"]), new.to_dicts(), 64
    )
    rows = list(reporter.track(facts, "Reading EXIF", new.height))
    return pl.concat([known, pl.DataFrame(rows, EXIF.schema)]).sort("path")
