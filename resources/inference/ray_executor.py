"""A model's work on a Ray cluster, through the same functions as on one machine."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import Any

from geostyle.errors import MissingExtraError, PassingError
from geostyle.settings import ComputeSettings
from geostyle.vision.images import ImageJob
from geostyle.vision.tasks import Output, PipelineSpec

_JOBS_PER_CPU_BLOCK, _JOBS_PER_GPU_BLOCK = 32, 2048
_JOBS_AT_A_TIME = 200_000


class _Worker:
    def __init__(self, locate: Callable[[], PipelineSpec], compute: ComputeSettings) -> None:
        from geostyle.vision.devices import select_hardware
        from geostyle.vision.runner import Runner

        self._spec = locate()
        self._runner = Runner([select_hardware(compute.device, compute.precision)])

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        jobs = [job for block in batch["item"] for job in pickle.loads(block)]
        return {"item": [pickle.dumps(list(self._runner.run(self._spec, jobs, len(jobs))))]}


def on_ray(
    locate: Callable[[], PipelineSpec], compute: ComputeSettings, jobs: Iterable[ImageJob]
) -> Iterator[Output]:
    """A worker for each GPU, or each core if there is none. Ray redoes the block of one that dies."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise MissingExtraError("ray_address", "ray") from None
    try:
        ray.init(
            compute.ray_address,
            ignore_reinit_error=True,
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
    except ConnectionError as error:
        raise PassingError(
            f"The Ray cluster at {compute.ray_address} does not answer: {error}"
        ) from None
    ray.data.DataContext.get_current().enable_progress_bars = False
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0)) * (compute.device != "cpu")
    block_size = _JOBS_PER_GPU_BLOCK if gpus else _JOBS_PER_CPU_BLOCK
    for chunk in batched(jobs, _JOBS_AT_A_TIME, strict=False):
        blocks = [pickle.dumps(block) for block in batched(chunk, block_size, strict=False)]
        workers = min(gpus or int(resources["CPU"]), len(blocks))
        outputs = ray.data.from_items(blocks, override_num_blocks=len(blocks)).map_batches(
            _Worker,
            fn_constructor_args=(locate, compute),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
            num_cpus=1,
            num_gpus=min(gpus, 1),
        )
        for row in outputs.iter_rows():
            yield from pickle.loads(row["item"])
