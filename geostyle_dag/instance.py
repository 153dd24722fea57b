"""A home's Dagster instance."""

from importlib.resources import files

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef

from resources.storage.atomic import write_whole
from resources.workspace import Workspace


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    directory = workspace.home.dagster
    content = (files("geostyle_dag") / "dagster.yaml").read_bytes()
    configuration = yaml.safe_load(content)
    # Servers read the directory from DAGSTER_HOME, which a command does not set.
    configuration["storage"]["custom"]["config"]["base_dir"] = str(directory)
    with workspace.store.lock("instance"):  # two first starts would both create its tables
        write_whole(directory / "dagster.yaml", content)
        # Dagster reads the path as a pattern, and under a name like `home [1]` would find no file.
        return dg.DagsterInstance.from_ref(
            InstanceRef.from_dir(str(directory), overrides=configuration)
        )
