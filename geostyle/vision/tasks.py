"""Work on image files, described so that any process can take it on without importing torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Embedding:
    merge_tokens: bool

    @property
    def cache_id(self) -> str:
        return f"Embedding(merge_tokens={self.merge_tokens})"


@dataclass(frozen=True)
class BackboneFeatures:
    finetuned: Path | None

    @property
    def cache_id(self) -> str | None:
        return self.finetuned.stem if self.finetuned else None


@dataclass(frozen=True)
class Detection:
    pixels: int
    coarse_pass: bool = True

    @property
    def cache_id(self) -> str:
        return f"Detection(pixels={self.pixels})" + ("" if self.coarse_pass else ", one pass")


@dataclass(frozen=True)
class VisualWords:
    layers: tuple[int, ...]

    @property
    def cache_id(self) -> str:
        return f"VisualWords(layers={self.layers})"


type Task = Embedding | BackboneFeatures | Detection | VisualWords
"""A task's `cache_id` is part of the name of its cache file, so changing it discards that cache."""


@dataclass(frozen=True)
class ModelSpec:
    task: Task
    directory: Path


@dataclass(frozen=True)
class PersonEncoding:
    """A model for the crops of the people that a detector finds, with `select_people`'s limits."""

    model: ModelSpec
    threshold: float
    min_height: int


@dataclass(frozen=True)
class PipelineSpec:
    model: ModelSpec
    people: PersonEncoding | None = None
    """Only for a `Detection`. It runs while the photo is still decoded."""

    @property
    def models(self) -> list[ModelSpec]:
        return [self.model, self.people.model] if self.people else [self.model]


def build_pipeline_spec(
    models: Sequence[tuple[Task, Callable[[], Path]]], threshold: float, min_height: int
) -> PipelineSpec:
    """`models` holds one or two tasks, each with a function that returns its model's directory."""
    first, *others = (ModelSpec(task, get_directory()) for task, get_directory in models)
    return PipelineSpec(first, PersonEncoding(others[0], threshold, min_height) if others else None)


class Output(NamedTuple):
    model_index: int
    """An index into `PipelineSpec.models`."""
    key: int
    value: bytes | str
    """The model's output, or the reason why there is none."""
