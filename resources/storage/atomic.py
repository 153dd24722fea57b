"""Writing a file so that a crash leaves either its old or its new content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, sync: bool = True) -> Iterator[Path]:
    """A draft beside `path`, which takes its place only once it is whole and on the disk.

    Writers of one path hold a lock, so one name serves, and a crash leaves one draft at most.
    """
    draft = path.with_name(f".{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    try:
        yield draft
        if sync:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes | memoryview, sync: bool = True) -> None:
    with replacing(path, sync) as draft:
        draft.write_bytes(data)
