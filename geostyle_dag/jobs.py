"""A job for each phase of the asset graph."""

import dagster as dg

from assets.core.stage import Phase
from assets.graph import stages_of
from geostyle_dag.asset_factory import phase_assets

ASSETS = {phase: phase_assets(phase) for phase in Phase if stages_of(phase)}

_DESCRIPTIONS = {
    Phase.PREPARE: "Reads the inputs, finds new cities and catalogs, and trains the attribute model.",
    Phase.CITY: "From photos and counts to trends, fits and events, city by city.",
    Phase.CATALOG: "From products to style topics, catalog by catalog.",
    Phase.PUBLISH: "The tables over all cities, the database and the report.",
    Phase.STUDY: "The papers' slower evaluations.",
}

PHASE_JOBS = {
    phase: dg.define_asset_job(f"{phase.value}_job", [assets], description=_DESCRIPTIONS[phase])
    for phase, assets in ASSETS.items()
}

STUDY_JOBS = [
    dg.define_asset_job(f"{stage.name}_job", [stage.name], description=stage.description)
    for stage in stages_of(Phase.STUDY)
]
