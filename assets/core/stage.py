"""A stage: a function from tables to tables, with what it depends on.

Dagster's assets are made from stages, but nothing here imports Dagster, so that a refresh with
nothing to do is quick.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from geostyle.tables.schema import Table

Tables = Mapping[Table, pl.DataFrame]


class Phase(Enum):
    """Stages of one phase share a run, and a refresh runs all but the studies in this order."""

    PREPARE = "prepare"
    CITY = "cities"
    CATALOG = "catalogs"
    PUBLISH = "publish"
    STUDY = "studies"

    @property
    def partitioned(self) -> bool:
        return self in (Phase.CITY, Phase.CATALOG)


REFRESHED = tuple(phase for phase in Phase if phase is not Phase.STUDY)


@dataclass(frozen=True, eq=False)
class Stage:
    """The parameters of `compute`, `watches` and each check are filled by name: `city`,
    `catalog`, or an attribute of the `Workspace`.
    """

    phase: Phase
    compute: Callable[..., pl.DataFrame | Tables]
    group: str
    kinds: set[str]
    writes: Sequence[Table] = ()
    deps: Sequence[Stage] = ()
    """Stages whose output is part of this one's fingerprint."""
    after: Sequence[Stage] = ()
    """Stages that come first in the graph, of whose output `watches` picks the part it needs."""
    settings: Sequence[str] = ()
    """The settings that it uses, as `section` or `section.key`."""
    watches: Callable[..., object] | None = None
    """Anything else that its output depends on."""
    idle: Callable[..., bool] | None = None
    """Whether it has nothing to work on. Then it writes no rows, whatever else changes."""
    files: Callable[..., Sequence[Path]] | None = None
    """What it makes outside the store. It is stale while one is missing."""
    checks: Sequence[Callable[..., str | None]] = ()
    """Each returns a warning about the output, or None."""
    preview: Callable[..., Mapping[str, pl.DataFrame]] | None = None
    refits: bool = False
    """Whether it keeps a fitted model, and so runs whenever a refit is asked for."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.compute) or ""


def with_ancestors(stages: Iterable[Stage]) -> list[Stage]:
    """The stages and all that they follow from, each after its own."""
    graph: dict[Stage, tuple[Stage, ...]] = {}
    waiting = list(stages)
    while waiting:
        stage = waiting.pop(0)
        graph[stage] = (*stage.deps, *stage.after)
        waiting += [dep for dep in graph[stage] if dep not in graph]
    return list(TopologicalSorter(graph).static_order())


class _Options(TypedDict, total=False):
    writes: Sequence[Table]
    deps: Sequence[Stage]
    after: Sequence[Stage]
    settings: Sequence[str]
    watches: Callable[..., object]
    idle: Callable[..., bool]
    files: Callable[..., Sequence[Path]]
    checks: Sequence[Callable[..., str | None]]
    preview: Callable[..., Mapping[str, pl.DataFrame]]
    refits: bool


def _asset(
    phase: Phase, group: str, kinds: set[str], **options: Unpack[_Options]
) -> Callable[[Callable[..., Any]], Stage]:
    return lambda compute: Stage(phase, compute, group, kinds, **options)


first_asset = partial(_asset, Phase.PREPARE)
city_asset = partial(_asset, Phase.CITY)
catalog_asset = partial(_asset, Phase.CATALOG)
last_asset = partial(_asset, Phase.PUBLISH)
study_asset = partial(_asset, Phase.STUDY)
