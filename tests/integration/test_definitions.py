import re
from itertools import pairwise
from pathlib import Path

import dagster as dg

import assets
from geostyle_dag.definitions import defs

SPINE = [
    *("ingest", "photos", "people", "embeddings", "attributes", "trends", "events"),
    *("event_ranking", "database", "report"),
]


def test_the_graph_runs_from_the_inputs_to_the_report():
    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    for parent, child in pairwise(SPINE):
        assert dg.AssetKey(parent) in graph.get(dg.AssetKey(child)).parent_keys


def test_every_decorated_function_is_an_asset():
    sources = "".join(path.read_text() for path in Path(assets.__file__).parent.rglob("*.py"))
    names = re.findall(r"(?ms)^@\w+_asset\(.*?^def (\w+)", sources)
    assert sorted(names) == sorted(spec.key.path[0] for spec in defs.resolve_all_asset_specs())


def test_every_asset_explains_itself():
    for spec in defs.resolve_all_asset_specs():
        assert spec.description
        assert spec.kinds
        assert spec.group_name != "default"
        assert (
            spec.key.path[0] in ("database", "report") or "dagster/column_schema" in spec.metadata
        )
