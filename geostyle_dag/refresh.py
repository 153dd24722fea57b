"""A refresh: finds what is out of date, and has Dagster materialize that and no more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from assets.core.fingerprint import stale_stages
from assets.core.stage import REFRESHED, Phase, Stage
from assets.graph import drop_gone, holds_results, partitions, stages_of
from geostyle.core.gazetteer import Gazetteer
from geostyle.core.text import slug
from geostyle.errors import GeoStyleError
from resources.workspace import Workspace

if TYPE_CHECKING:
    from dagster import DagsterInstance

    from geostyle_dag.run_launcher import Runs


@dataclass
class Refreshed:
    updated: dict[Phase, list[str]] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def refresh(
    workspace: Workspace,
    cities: Sequence[str] = (),
    instance: DagsterInstance | None = None,
    study: Stage | None = None,
    only_new: bool = False,
) -> Refreshed:
    """Refreshes the cities named, or all cities and catalogs. No failure holds back the others.

    A `study` runs too, before the results are published. With `only_new`, cities and catalogs that
    have results already are left as they are.
    """

    @cache
    def runs() -> Runs:
        from geostyle_dag.run_launcher import Runs

        return Runs(workspace, instance)

    result, store = Refreshed(), workspace.store
    phases = (*REFRESHED[:-1], Phase.STUDY, Phase.PUBLISH) if study else REFRESHED
    with store.lock("refresh"):
        for phase in phases:
            keys = _chosen(phase, workspace, cities)
            if phase.partitioned and only_new:
                keys = [key for key in keys if not holds_results(phase, workspace, key)]
            if phase.partitioned and (gone := drop_gone(phase, workspace, keys)):
                result.removed += gone
                keys = [key for key in keys if key not in gone]
                runs().sync_partitions()
            stages = [study] if study and phase is Phase.STUDY else stages_of(phase)
            plan = {key: stale for key in keys if (stale := stale_stages(stages, workspace, key))}
            if plan:
                runs().materialize(phase, plan)
            for key, stale in plan.items():
                failures = [f for s in stale if (f := store.receipt(s.name, key).failure)]
                if phase.partitioned:
                    result.failures += [f"{key}: {failure}" for failure in failures[:1]]
                else:
                    result.failures += failures
                if not failures:
                    result.updated.setdefault(phase, []).append(key)
    problems = workspace.sources.problems()
    own = [failure for failure in result.failures if not failure.endswith(tuple(problems))]
    result.failures = [_with_held(problem, result.failures) for problem in problems] + own
    return result


def _with_held(problem: str, failures: list[str]) -> str:
    held = [failure.partition(":")[0] for failure in failures if failure.endswith(problem)]
    return f"{problem} The last good results stay for: {', '.join(held)}." if held else problem


def _chosen(phase: Phase, workspace: Workspace, cities: Sequence[str]) -> list[str]:
    keys = partitions(phase, workspace)
    if not (cities and phase.partitioned):
        return keys
    if phase is not Phase.CITY:
        return []
    chosen = []
    for name in cities:
        key = slug(name)
        if key not in keys and (town := Gazetteer(workspace.settings.places).town(name)):
            key = town.city
        if key not in keys:
            known = " ".join(
                [f"The cities are: {', '.join(keys) or 'none'}.", *workspace.sources.problems()]
            )
            raise GeoStyleError(f"No input has the city {name}. {known}")
        chosen.append(key)
    return list(dict.fromkeys(chosen))
