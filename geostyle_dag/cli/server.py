"""Dagster's processes on one home: all together for `geostyle ui`, or one each for Compose."""

import glob
import os
import sys
from pathlib import Path
from typing import Literal, NoReturn

from geostyle.errors import GeoStyleError
from geostyle_dag.asset_factory import sync_partitions
from geostyle_dag.instance import open_instance
from resources.workspace import Workspace

Role = Literal["all", "code", "webserver", "daemon"]

_DEFINITIONS = ["-m", "geostyle_dag.definitions"]


def serve(workspace: Workspace, role: Role, host: str, port: int, code: str = "") -> NoReturn:
    """Becomes the server process, so that signals reach it. `code` is the code server's host:port."""
    home = workspace.home
    if glob.escape(str(home.root)) != str(home.root):
        raise GeoStyleError(
            f"Dagster's servers misread a path with [, * or ? in it. Rename {home.root}."
        )
    with open_instance(workspace) as instance:
        sync_partitions(instance, workspace)
    code_host, _, code_port = code.rpartition(":")
    location = ["--grpc-host", code_host, "--grpc-port", code_port]
    listening = ["--host", host, "--port", str(port)]
    program, *arguments = {
        "all": ["dagster", "dev", *_DEFINITIONS, *listening],
        "code": ["dagster", "api", "grpc", *_DEFINITIONS, *listening],
        "webserver": ["dagster-webserver", *location, *listening],
        "daemon": ["dagster-daemon", "run", *location],
    }[role]
    # A code location imports from its working directory first, so it gets an empty one.
    (empty := home.dagster / "empty").mkdir(exist_ok=True)
    os.chdir(empty)
    environment = os.environ | {"GEOSTYLE_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    path = Path(sys.executable).with_name(program)
    os.execve(path, [str(path), *arguments], environment)
