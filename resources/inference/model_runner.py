"""The models of one home. Each is loaded only if its cache lacks something that is asked for."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from geostyle.core.arrays import FloatArray, IntArray
from geostyle.core.hashing import bytes_key, digest
from geostyle.settings import Settings
from geostyle.tables.people import CROP_CORNERS
from geostyle.tables.vision import BACKBONES
from geostyle.vision.heads.attributes import Features
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.people import detected_people
from geostyle.vision.tasks import (
    BackboneFeatures,
    Detection,
    Embedding,
    Output,
    PipelineSpec,
    Task,
    VisualWords,
    build_pipeline_spec,
)
from resources.images.image_store import Images
from resources.inference.model_registry import Weights
from resources.progress import Reporter
from resources.storage.inference_cache import Cache
from resources.storage.table_store import Store

if TYPE_CHECKING:
    from geostyle.vision.runner import Runner

RECIPE = 1
"""Raise it with any change to decoding or to a model's code that alters what is cached."""


@dataclass(frozen=True)
class CachedModel:
    name: str
    task: Task
    cache: Cache
    verb: str


class Models:
    def __init__(
        self, weights: Weights, images: Images, settings: Settings, store: Store, reporter: Reporter
    ) -> None:
        self._weights, self._images, self._settings = weights, images, settings
        self._store, self._reporter = store, reporter

    @cached_property
    def runner(self) -> Runner:
        from geostyle.vision.devices import describe_unusable_gpus, list_hardware
        from geostyle.vision.runner import Runner

        compute = self._settings.compute
        devices = list_hardware(compute.device, compute.precision)
        if compute.device != "cpu" and (problem := describe_unusable_gpus()):
            self._reporter.warn(f"{problem} Models run on {devices[0].device_type}.")
        return Runner(devices)

    @property
    def siglip(self) -> CachedModel:
        vision = self._settings.vision
        return self.model("embeddings", vision.model, Embedding(vision.merge_tokens), "embedded")

    @property
    def embeddings(self) -> Cache:
        return self.siglip.cache

    @property
    def backbone(self) -> CachedModel | None:
        """What the heads stand on, if that is not SigLIP's embedding."""
        for name, weights in self._store.read(BACKBONES).rows():
            task = BackboneFeatures(weights and self.finetuned_path(weights))
            return self.model("features", name, task, "given features")
        return None

    @property
    def detector(self) -> CachedModel:
        detector = self._settings.detector
        task = Detection(detector.pixels, detector.coarse_pass)
        return self.model("detections", detector.model, task, "searched")

    @property
    def activations(self) -> CachedModel:
        catalog = self._settings.catalog
        return self.model("activations", catalog.model, VisualWords(catalog.layers), "described")

    def model(self, kind: str, name: str, task: Task, verb: str) -> CachedModel:
        """Each model, with each of its variants, has a cache of its own."""
        version = digest(RECIPE, self._weights.version(name), task.cache_id)
        return CachedModel(name, task, self._store.cache(f"{kind}-{version[:16]}"), verb)

    def finetuned_path(self, weights: str) -> Path:
        return self._store.root / "models" / f"{weights}.safetensors"

    def embed(self, people: pl.DataFrame) -> dict[int, str]:
        """Sees that each row's crop has all its features, and returns why some cannot."""
        failures = self.run(self.siglip, people)
        return failures | self.run(backbone, people) if (backbone := self.backbone) else failures

    def features(self, keys: IntArray) -> Features:
        siglip, backbone = self.embeddings.vectors(keys), self.backbone
        return Features(siglip, backbone.cache.vectors(keys) if backbone else siglip)

    def detect(
        self, photos: pl.DataFrame, embed_people: bool = False
    ) -> tuple[pl.DataFrame, dict[int, str]]:
        """The people in photos that have `path` and `content`, and why some cannot be read.

        With `embed_people`, those in a new photo are also embedded while it is decoded.
        """
        if photos.is_empty():
            return detected_people({}, self._settings.detector), {}
        failures = self.run(
            self.detector, whole_images(photos), self.siglip if embed_people else None
        )
        found = self.detector.cache.get(photos["content"].to_numpy())
        return detected_people(found, self._settings.detector), failures

    def embed_texts(self, texts: Sequence[str]) -> FloatArray:
        name = self._settings.vision.model
        cache = self._store.cache(f"texts-{digest(RECIPE, self._weights.version(name))[:16]}")
        keys = np.array([bytes_key(text.encode()) for text in texts])
        if missing := cache.missing(keys).tolist():
            text_of = dict(zip(keys.tolist(), texts, strict=True))
            made = self.runner.embed_texts(
                self._weights.folder(name), [text_of[key] for key in missing]
            )
            tracked = self._reporter.track(made, "Embedding prompts", len(missing))
            cache.save(zip(missing, (v.astype(np.float16).tobytes() for v in tracked), strict=True))
        return cache.vectors(keys)

    def run(
        self, model: CachedModel, crops: pl.DataFrame, person_model: CachedModel | None = None
    ) -> dict[int, str]:
        """Fill the model's cache for rows with `path`, `key` and a crop, and return the failures.

        If `model` is a detector, `person_model` runs on the people that it finds.
        """
        keys = crops["key"].to_numpy()
        missing = model.cache.missing(keys)
        facts = {f"images {model.verb}": 0, "images reused": crops["key"].n_unique() - len(missing)}
        self._reporter.facts |= facts
        if len(missing):
            pending = crops.filter(pl.col("key").is_in(missing)).unique("key", maintain_order=True)
            with self._store.lock("accelerator"):  # Dagster's pool does not hold back a command
                self._fill_caches([model, person_model] if person_model else [model], pending)
        return model.cache.reasons(keys)

    def locate_pipeline(self, models: Sequence[CachedModel]) -> Callable[[], PipelineSpec]:
        """A function that downloads the models if need be, on this machine or another."""
        located = [(model.task, self._weights.located(model.name)) for model in models]
        detector = self._settings.detector
        return partial(build_pipeline_spec, located, detector.threshold, detector.min_height)

    def jobs(self, crops: pl.DataFrame) -> Iterator[ImageJob]:
        boxes = crops.group_by("path", maintain_order=True).agg(
            "key", box=pl.concat_list(CROP_CORNERS)
        )
        for path, keys, corners in boxes.iter_rows():
            yield ImageJob(self._images.file(path), dict(zip(keys, corners, strict=True)))

    def _fill_caches(self, models: Sequence[CachedModel], crops: pl.DataFrame) -> None:
        outputs, device = self._start_pipeline(models, crops)
        started, counts = time.perf_counter(), Counter[int]()
        with ExitStack() as stack:
            writers = [stack.enter_context(model.cache.open_writer()) for model in models]

            def store_outputs() -> Iterator[int]:
                """Yield each of the keys in `crops` once it is stored."""
                for model_index, key, value in outputs:
                    writers[model_index](key, value)
                    counts[model_index] += isinstance(value, bytes)
                    if model_index == 0:
                        yield key

            for _ in self._reporter.track(
                store_outputs(), f"Images {models[0].verb}", crops.height
            ):
                pass
        rate = round(crops.height / (time.perf_counter() - started), 1)
        totals = {model.verb: counts[index] for index, model in enumerate(models)}
        self._reporter.facts |= {f"images {verb}": count for verb, count in totals.items()}
        self._reporter.facts |= {"images a second": rate, "device": device}
        summary = " and ".join(f"{count:,} {verb}" for verb, count in totals.items())
        self._reporter.done(f"{summary}, {rate} a second ({device})")

    def _start_pipeline(
        self, models: Sequence[CachedModel], crops: pl.DataFrame
    ) -> tuple[Iterator[Output], str]:
        """The outputs, which are computed as they are read, and a description of the devices."""
        compute, locate = self._settings.compute, self.locate_pipeline(models)
        if compute.ray_address:
            from resources.inference.ray_executor import on_ray

            return on_ray(locate, compute, self.jobs(crops)), f"Ray at {compute.ray_address}"
        precision = self.runner.load(spec := locate()).hardware.precision
        devices = ", ".join(hardware.device for hardware in self.runner.devices)
        outputs = self.runner.run(spec, self.jobs(crops), crops["path"].n_unique())
        return outputs, f"{devices}, {precision}"


def whole_images(photos: pl.DataFrame) -> pl.DataFrame:
    """Rows for `Models.run`, keyed by the image's bytes alone."""
    whole = {name: pl.lit(side) for name, side in zip(CROP_CORNERS, WHOLE_IMAGE, strict=True)}
    return photos.select("path", key="content", **whole)
