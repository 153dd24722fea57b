"""Whether a stage is current: a hash of all that its output depends on."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from assets.core.stage import Stage
from geostyle.core.hashing import bytes_digest, digest
from resources.workspace import Workspace

IDLE = "idle"


@cache
def code_version() -> str:
    """A hash of the code that makes the tables. An upgrade redoes all but the models' work."""
    specs = [find_spec(package) for package in ("geostyle", "resources", "assets")]
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    files = (path for folder in folders for path in sorted(folder.rglob("*.*")))
    files = (path for path in files if path.is_file() and ".ipynb_checkpoints" not in path.parts)
    return bytes_digest(b"".join(path.read_bytes() for path in files if path.suffix != ".pyc"))[:12]


def call[Result](function: Callable[..., Result], workspace: Workspace, partition: str) -> Result:
    """Calls a stage's function with the arguments that its parameters name."""

    def argument(name: str) -> object:
        if name == "city":
            return workspace.sources.place(partition)
        return partition if name == "catalog" else getattr(workspace, name)

    return function(**{name: argument(name) for name in inspect.signature(function).parameters})


def fingerprint(stage: Stage, workspace: Workspace, partition: str) -> str:
    """A hash of all that the stage's output depends on."""
    if stage.idle and call(stage.idle, workspace, partition):
        return IDLE
    store, settings = workspace.store, workspace.settings.model_dump()
    inputs = {
        f"{dep.name} {each}": store.receipt(dep.name, each).digest
        for dep in stage.deps
        for each in ([partition] if dep.phase is stage.phase else store.partitions(dep.name))
    }
    used = [
        settings[section][key] if key else settings[section]
        for section, _, key in (name.partition(".") for name in stage.settings)
    ]
    watched = stage.watches and call(stage.watches, workspace, partition)
    place = workspace.sources.place(partition)
    return digest(code_version(), {k: v for k, v in inputs.items() if v}, used, watched, place)


def is_current(stage: Stage, workspace: Workspace, partition: str, wanted: str = "") -> bool:
    store = workspace.store
    receipt = store.receipt(stage.name, partition)
    files = [store.path(t, partition, stage.name) for t in stage.writes if receipt.rows.get(t.name)]
    files += call(stage.files, workspace, partition) if stage.files else []
    wanted = wanted or fingerprint(stage, workspace, partition)
    forced = stage.refits and workspace.refit and wanted != IDLE
    return not forced and receipt.fingerprint == wanted and all(path.exists() for path in files)


def stale_stages(stages: Sequence[Stage], workspace: Workspace, partition: str) -> list[Stage]:
    """Those that are out of date, and those that follow from them."""
    stale: list[Stage] = []
    for stage in stages:
        follows = any(dep in stale for dep in (*stage.deps, *stage.after))
        if follows or not is_current(stage, workspace, partition):
            stale.append(stage)
    return stale
