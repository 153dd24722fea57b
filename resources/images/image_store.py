"""Where each image's bytes are, on disk or behind a URL, and the hash that identifies them."""

from datetime import date
from itertools import batched, chain
from pathlib import Path

import polars as pl

from geostyle.core.hashing import bytes_digest, bytes_key, digest
from geostyle.core.threads import map_with_prefetch
from geostyle.inputs.discovery import MISSING, stamps
from geostyle.inputs.reading import URL, split_rejected
from geostyle.settings import DownloadSettings
from geostyle.vision.images import MAX_IMAGE_BYTES
from resources.home import Home
from resources.progress import Reporter
from resources.storage.atomic import write_whole
from resources.storage.table_store import Store

_DOWNLOADED = 1  # the stamp of every URL: what was fetched once is not fetched again
_FILES_PER_TASK = 32  # a thread's task costs as much as hashing one small file


class Images:
    def __init__(
        self, home: Home, store: Store, settings: DownloadSettings, reporter: Reporter, today: date
    ) -> None:
        self._home, self._store, self._reporter, self._today = home, store, reporter, today
        self._settings = settings
        self.downloads = store.root / "downloads"

    def file(self, path: str) -> Path:
        """The file that holds the image of a `path` cell."""
        if path.lower().startswith(("http://", "https://")):
            name = digest(path)
            return self.downloads / name[:2] / name
        return self._home.root / path

    def state(self, paths: pl.Series, stage: str, partition: str) -> object:
        """What changes when an image does. Links that failed for a while are due again each day."""
        local = paths.filter(~paths.str.contains(URL)).unique(maintain_order=True)
        waiting = self._store.receipt(stage, partition).facts.get("links to try again")
        return bytes_digest(stamps(self._home.root, local).tobytes()), waiting and self._today

    def find_known_contents(self, paths: pl.Series, before: pl.DataFrame) -> pl.DataFrame:
        """Each distinct path's `stamp`, whether it is `remote`, and its `content` if `before` has
        the same stamp."""
        paths = paths.unique(maintain_order=True)
        remote = paths.str.contains(URL)
        stamp = pl.repeat(_DOWNLOADED, len(paths), dtype=pl.Int64, eager=True)
        stamp.scatter((~remote).arg_true(), stamps(self._home.root, paths.filter(~remote)))
        known = before.select("path", "stamp", "content").unique("path")
        files = pl.DataFrame({"path": paths, "stamp": stamp, "remote": remote})
        return files.join(known, on=["path", "stamp"], how="left", maintain_order="left")

    def identified(
        self, rows: pl.DataFrame, before: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows whose image is at hand, with its `stamp` and `content`, and the rejected ones.

        A file that has the same stamp in `before` is not read again.
        """
        files = self.find_known_contents(rows["path"], before)
        new = files.filter(pl.col("content").is_null() & (pl.col("stamp") != MISSING))
        reasons = self._download(new.filter("remote")["path"].to_list())
        wanted = [path for path in new["path"] if path not in reasons]
        chunks = batched(wanted, _FILES_PER_TASK, strict=False)
        hashed = map_with_prefetch(lambda chunk: list(map(self._content, chunk)), chunks, 64)
        read = self._reporter.track(chain.from_iterable(hashed), "Hashing photos", len(wanted))
        contents = dict(zip(wanted, read, strict=True))
        reasons |= {path: why for path, why in contents.items() if isinstance(why, str)}
        keys = {path: key for path, key in contents.items() if isinstance(key, int)}
        path = pl.col("path")
        files = files.with_columns(
            pl.col("content").fill_null(
                path.replace_strict(keys, default=None, return_dtype=pl.Int64)
            ),
            reason=pl.when(pl.col("stamp") == MISSING)
            .then("missing: there is no file " + path)
            .otherwise(path.replace_strict(reasons, default=None, return_dtype=pl.String)),
        )
        self._reporter.facts |= {"files read": len(keys), "files reused": files.height - new.height}
        rows = rows.join(files.drop("remote"), on="path", maintain_order="left")
        return split_rejected(rows, pl.col("image"))

    def _content(self, path: str) -> int | str:
        file = self.file(path)
        try:
            if not file.is_file():
                return f"missing: {path} is not a file"
            if file.stat().st_size > MAX_IMAGE_BYTES:
                return f"too large: the file is over {MAX_IMAGE_BYTES >> 20} MB"
            return bytes_key(file.read_bytes())
        except OSError as error:
            return f"unreadable: {error.strerror}"

    def _download(self, urls: list[str]) -> dict[str, str]:
        """Fetches those that are not cached, and returns why each of the others failed."""
        urls = [url for url in urls if not self.file(url).exists()]
        if not urls:
            return {}
        from resources.images.downloader import Downloader, Failure

        def fetch(url: str) -> Failure | None:
            grave = self.file(url).with_suffix(".dead")
            if grave.exists():
                return Failure(grave.read_text(encoding="utf-8"), "dead")
            result = downloader.fetch(url)
            with self._store.lock(f"download.{grave.parent.name}"):
                if isinstance(result, bytes):
                    write_whole(self.file(url), result)
                    return None
                if result.kind == "dead":
                    write_whole(grave, result.reason.encode())
            return result

        with Downloader(self._settings) as downloader:
            threads = self._settings.connections
            results = map_with_prefetch(fetch, urls, 16 * threads, threads)
            tracked = self._reporter.track(results, "Downloading", len(urls))
            failures = {url: f for url, f in zip(urls, tracked, strict=True) if f}
        passing = sum(failure.kind == "passing" for failure in failures.values())
        self._reporter.facts |= {"links to try again": passing}
        return {url: failure.reason for url, failure in failures.items()}
