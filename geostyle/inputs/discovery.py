"""Finding input files, and noticing that one changed without opening it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from geostyle.core.arrays import IntArray
from geostyle.core.hashing import row_keys

MISSING = 0
"""The stamp of a path that leads to no file."""

_STRAY_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
_STRAY_ENDS = (".tmp", ".part", ".partial", ".crdownload", ".bak", ".swp", "~", ".md")


def is_stray(name: str) -> bool:
    """Whether a file was left by an operating system, an editor or a download, or is a readme."""
    name = name.lower()
    starts = (".", "~$", "readme", "license", "licence")
    return name in _STRAY_NAMES or name.startswith(starts) or name.endswith(_STRAY_ENDS)


def files_under(folder: Path) -> Iterator[str]:
    """Every file that is not stray, as a path from `folder`, in order. Links are followed."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(root))
        inside = (name for name in folders if os.path.realpath(Path(root, name)) not in seen)
        folders[:] = sorted(name for name in inside if not is_stray(name))
        prefix = Path(root).relative_to(folder).as_posix() + "/"
        yield from (f"{prefix.removeprefix('./')}{n}" for n in sorted(names) if not is_stray(n))


def stamps(home: Path, paths: Iterable[str]) -> IntArray:
    """A hash of each file's size and times, which changes whenever its bytes may have."""
    root = f"{home}{os.sep}"

    def facts(path: str) -> tuple[int, int, int]:
        try:
            stat = os.stat(path if os.path.isabs(path) else root + path)  # noqa: PTH116, PTH117
        except OSError, ValueError:
            return -1, 0, 0
        return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    rows: IntArray = np.fromiter(map(facts, paths), "3i8").reshape(-1, 3)
    return np.where(rows[:, 0] < 0, MISSING, row_keys(rows))


def last_change(paths: Iterable[Path]) -> float:
    """When any of them last changed. A copy may keep a file's old mtime, but not its ctime."""
    return max((path.stat().st_ctime for path in paths if path.exists()), default=0.0)
