"""Where a named model's files are, and a name for its exact weights."""

import hashlib
import json
import logging
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from geostyle.core.hashing import digest
from geostyle.errors import GeoStyleError, PassingError
from geostyle.inputs.discovery import files_under, stamps
from resources.home import Home
from resources.storage.atomic import write_whole
from resources.storage.table_store import Store

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]  # no pickles, and no code


class Weights:
    """A model on the hub is pinned to the revision that this home first saw, so that an update
    there never mixes two models' outputs."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store

    def state(self, name: str) -> object:
        """What changes when a model in a folder does."""
        folder = self._home.root / name
        local = name and folder.is_dir()
        return name, local and stamps(folder, files_under(folder)).tolist()

    def version(self, name: str) -> str:
        """The hub's revision, or a hash of the folder's files."""
        pin = self._store.root / "models" / f"{digest(self.state(name))}.json"
        if not pin.exists():
            if (folder := self._home.root / name).is_dir():
                version = digest([_file_hash(folder / file) for file in files_under(folder)])
            else:
                version = download(name).name
            with self._store.lock("models"):
                write_whole(pin, json.dumps({"model": name, "version": version}).encode())
        return str(json.loads(pin.read_bytes())["version"])

    def located(self, name: str) -> Callable[[], Path]:
        """A function that gives the model's folder, on this machine or another."""
        folder = self._home.root / name
        return (
            partial(Path, folder)
            if folder.is_dir()
            else partial(download, name, self.version(name))
        )

    def folder(self, name: str) -> Path:
        return self.located(name)()


def download(name: str, revision: str | None = None) -> Path:
    """A revision that is in Hugging Face's cache already costs no request."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import httpx
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import RepositoryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        found = revision and try_to_load_from_cache(name, "model.safetensors", revision=revision)
        if isinstance(found, str) and (Path(found).parent / "config.json").exists():
            return Path(found).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except (OSError, ValueError, httpx.HTTPError) as error:
        wrong = isinstance(error, ValueError | RepositoryNotFoundError)
        raise (GeoStyleError if wrong else PassingError)(
            f"The model {name} cannot be fetched ({str(error).splitlines()[0]}). Check its name and "
            "the network, or give the path of a folder that holds it."
        ) from None


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
