"""Running a `Pipeline` over many files on all of a machine's devices.

Each worker reads, decodes and computes one batch at a time, so the workers' stages overlap, and
memory holds a few batches however many files there are. On the CPU the workers are threads, one to
a core, which is much faster than all cores on one batch. On CUDA each thread has its own stream, and
a long job adds worker processes, since one interpreter cannot feed a fast GPU.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from itertools import batched
from pathlib import Path

import torch

from geostyle.core.arrays import FloatArray
from geostyle.errors import PassingError
from geostyle.vision.decoding import create_decoder
from geostyle.vision.devices import Hardware
from geostyle.vision.images import ImageJob
from geostyle.vision.models.registry import Model, load_model
from geostyle.vision.models.texts import load_text_encoder
from geostyle.vision.pipeline import Pipeline
from geostyle.vision.tasks import ModelSpec, Output, PipelineSpec
from geostyle.vision.verification import (
    REFERENCE_HARDWARE,
    Reference,
    compute_reference,
    verify_model,
    verify_values,
)

type _Submit = Callable[[Sequence[ImageJob]], Future[list[Output]]]

MIN_JOBS_FOR_PROCESSES = 20_000
"""A shorter job ends before worker processes have loaded their models."""

_MAX_CPU_THREADS = 8  # more wait for the interpreter's lock
_ACCELERATOR_THREADS = 3
_MAX_PROCESSES_PER_GPU = 6
_CORES_PER_PROCESS = 2
_GPU_BYTES_PER_PROCESS = 10 * 2**30


class Runner:
    """Keeps the models that it has loaded, and the worker processes of its last long job."""

    def __init__(self, devices: Sequence[Hardware]) -> None:
        self.devices = devices
        self.errors: dict[ModelSpec, float] = {}
        """The relative error of each model's check, if it runs on an accelerator."""
        hardware, self._core_count = devices[0], torch.get_num_threads()
        self._is_cpu = hardware.device_type == "cpu"
        thread_count = min(self._core_count, _MAX_CPU_THREADS)
        self._thread_count = thread_count if self._is_cpu else _ACCELERATOR_THREADS
        # cuDNN keeps its plans for each thread, so the threads outlive a job.
        self._threads = ThreadPoolExecutor(
            self._thread_count, initializer=_initialize_thread, initargs=(hardware,)
        )
        # torch's MPS backend is not thread-safe.
        self._lock: AbstractContextManager[object] = (
            threading.Lock() if hardware.device_type == "mps" else nullcontext()
        )
        self._decoder = create_decoder(hardware.device, self._core_count)
        self.models: dict[ModelSpec, Model] = {}
        self._references: dict[ModelSpec, Reference] = {}
        self._pipelines: dict[PipelineSpec, Pipeline] = {}
        self._process_spec: PipelineSpec | None = None
        self._processes: list[ProcessPoolExecutor] = []

    def load(self, spec: PipelineSpec) -> Pipeline:
        """The pipeline for `spec`. Only the models that are not loaded yet are loaded."""
        for model_spec in spec.models:
            if model_spec not in self.models:
                self.models[model_spec] = self.load_verified_model(model_spec)
        if spec not in self._pipelines:
            models = [self.models[each] for each in spec.models]
            self._pipelines[spec] = Pipeline(spec, models, self._decoder)
        return self._pipelines[spec]

    def load_verified_model(self, spec: ModelSpec) -> Model:
        """A new instance on the first device. On an accelerator, it is checked against the CPU."""
        model = load_model(spec, self.devices[0])
        if not self._is_cpu:
            self._references[spec] = compute_reference(load_model(spec, REFERENCE_HARDWARE))
            self.errors[spec] = verify_model(model, self._decoder, self._references[spec])
        return model

    def run(self, spec: PipelineSpec, jobs: Iterable[ImageJob], job_count: int) -> Iterator[Output]:
        """Yield the outputs for `jobs`, of which there are about `job_count`, in any order."""
        pipeline = self.load(spec)
        if spec != self._process_spec:
            self.close()
        if job_count >= MIN_JOBS_FOR_PROCESSES and not self._processes:
            self.start_processes(spec)

        workers: list[_Submit] = [
            partial(self._submit_to_thread, pipeline.process)
        ] * self._thread_count
        workers += [partial(_submit_to_process, each) for each in self._processes]
        try:
            yield from _distribute_batches(batched(jobs, pipeline.batch_size), workers)
        except BrokenProcessPool:
            self.close()
            raise PassingError(
                "A model's worker process died; it may have run out of memory."
            ) from None
        finally:
            torch.set_num_threads(self._core_count)

    def embed_texts(self, directory: Path, texts: Sequence[str]) -> Iterator[FloatArray]:
        """Yield the unit vector of each text, in order, from the SigLIP model in `directory`."""
        encode_text = load_text_encoder(directory, self.devices[0])
        if not self._is_cpu:
            expected = load_text_encoder(directory, REFERENCE_HARDWARE)(texts[0])
            verify_values("text embeddings", encode_text(texts[0]), expected, self.devices[0])
        try:
            for chunk in batched(texts, 8 * self._thread_count):
                futures = [self._submit_to_thread(encode_text, text) for text in chunk]
                yield from (future.result() for future in futures)
        finally:
            torch.set_num_threads(self._core_count)

    def close(self) -> None:
        """End the worker processes, which frees their memory."""
        for executor in self._processes:
            executor.shutdown(wait=False, cancel_futures=True)
        self._processes, self._process_spec = [], None

    def _submit_to_thread[Item, Result](
        self, function: Callable[[Item], Result], item: Item
    ) -> Future[Result]:
        def call_function() -> Result:
            if torch.get_num_threads() != (count := max(self._core_count // self._thread_count, 1)):
                torch.set_num_threads(count)
            with self._lock:
                return function(item)

        return self._threads.submit(call_function)

    def start_processes(self, spec: PipelineSpec, wait_until_ready: bool = False) -> None:
        """Start the worker processes for `spec`, whose models must be loaded."""
        placements = plan_processes(self.devices, self._core_count)
        references = [self._references.get(each) for each in spec.models]
        self._process_spec = spec
        self._processes = [
            ProcessPoolExecutor(
                1,
                multiprocessing.get_context("spawn"),
                _initialize_worker,
                (spec, hardware, max(self._core_count // len(placements), 1), references),
            )
            for hardware in placements
        ]
        starts = [_submit_to_process(executor, ()) for executor in self._processes]
        for future in starts if wait_until_ready else ():
            future.result()


def plan_processes(devices: Sequence[Hardware], core_count: int) -> list[Hardware]:
    """The device of each worker process. The calling process uses the first device too."""
    if devices[0].device_type != "cuda":
        return list(devices[1:])
    limit = min(core_count // (_CORES_PER_PROCESS * len(devices)), _MAX_PROCESSES_PER_GPU)
    counts = [max(min(limit, each.memory_bytes // _GPU_BYTES_PER_PROCESS), 1) for each in devices]
    return [each for each, count in zip(devices, counts, strict=True) for _ in range(count)][1:]


def _initialize_thread(hardware: Hardware) -> None:
    if hardware.device_type == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream(hardware.device))


def _distribute_batches(
    batches: Iterator[Sequence[ImageJob]], workers: Sequence[_Submit]
) -> Iterator[Output]:
    """Give each worker its next batch as soon as it is free."""
    # A worker is sent an empty batch first, so that no file waits for one that is still starting.
    starting = {submit(()): submit for submit in workers}
    running: dict[Future[list[Output]], _Submit] = {}
    try:
        while starting or running:
            done = wait([*starting, *running], return_when=FIRST_COMPLETED).done
            for future in done:
                submit = starting.pop(future, None) or running.pop(future, None)
                if submit and not future.exception() and (batch := next(batches, None)):
                    running[submit(batch)] = submit
                else:
                    starting.clear()
            for future in done:
                yield from future.result()
    finally:
        wait(running)


_get_worker_pipeline: Callable[[], Pipeline]


def _initialize_worker(
    spec: PipelineSpec, hardware: Hardware, core_count: int, references: Sequence[Reference | None]
) -> None:
    """The models load with the first batch, since an initializer's exception would be lost."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    @cache
    def load_pipeline() -> Pipeline:
        torch.set_num_threads(core_count)
        if hardware.device_type == "cuda":
            torch.cuda.set_device(hardware.device)
        decoder = create_decoder(hardware.device, core_count)
        models = [load_model(each, hardware) for each in spec.models]
        for model, reference in zip(models, references, strict=True):
            if reference:
                verify_model(model, decoder, reference)
        return Pipeline(spec, models, decoder)

    global _get_worker_pipeline
    _get_worker_pipeline = load_pipeline
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _submit_to_process(
    executor: ProcessPoolExecutor, batch: Sequence[ImageJob]
) -> Future[list[Output]]:
    return executor.submit(_process_in_worker, batch)


def _process_in_worker(batch: Sequence[ImageJob]) -> list[Output]:
    return _get_worker_pipeline().process(batch)
