"""`geostyle doctor`: the devices, their check against the CPU, and the speed of each model."""

import tempfile
import time
from collections.abc import Sequence
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import polars as pl
import torch

from assets.core.fingerprint import is_current
from assets.core.stage import Phase
from assets.pending import find_pending_work
from assets.prepare.ingest import ingest
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.runner import MIN_JOBS_FOR_PROCESSES, Runner
from geostyle.vision.synthetic import generate_image
from geostyle.vision.tasks import PipelineSpec
from geostyle.vision.verification import MAX_RELATIVE_ERROR
from geostyle_dag.cli.terminal import say, show_table
from geostyle_dag.run_launcher import Runs
from resources.storage.table_store import SHARED
from resources.workspace import Workspace

_SAMPLE_SIZE = 256
_MIN_TIMED_SECONDS = 3.0
_WARM_UP_BATCHES = 2


def show_diagnosis(workspace: Workspace) -> None:
    """Reads changed input tables, as a refresh would, but stores no model's output."""
    models, runner = workspace.models, workspace.models.runner
    for hardware in runner.devices:
        is_cuda = hardware.device_type == "cuda"
        name = (
            torch.cuda.get_device_name(hardware.device)
            if is_cuda
            else f"{torch.get_num_threads()} cores"
        )
        say(f"Device: {hardware.device} ({name})")
    say(f"Precision: {runner.devices[0].precision}")
    if address := workspace.settings.compute.ray_address:
        say(f"A refresh uses Ray at {address}. These figures are for this machine alone.")
    if not is_current(ingest, workspace, SHARED):
        Runs(workspace).materialize(Phase.PREPARE, {SHARED: [ingest]})
    pending = find_pending_work(workspace)
    steps = {
        "detection, then embedding": ([models.detector, models.siglip], pending.detection),
        "embedding": ([models.siglip], pending.embedding),
        "visual words": ([models.activations], pending.visual_words),
    }
    rows, total_seconds = [], 0.0
    with tempfile.TemporaryDirectory() as directory, workspace.store.lock("accelerator"):
        generate_image(640, 480, seed=0).save(generated := Path(directory, "generated.jpg"))
        for step, (step_models, crops) in steps.items():
            spec, count = models.locate_pipeline(step_models)(), crops["path"].n_unique()
            sample = _sample_jobs(workspace, crops)
            rate = _measure_rate(
                runner, spec, sample or [ImageJob(generated, {0: WHOLE_IMAGE})], count
            )
            error = runner.errors.get(spec.model)
            check = (
                "not needed"
                if error is None
                else f"passed: {error:.2%} of {MAX_RELATIVE_ERROR:.0%}"
            )
            source = "pending photos" if sample else "a generated photo"
            rows.append((step, step_models[0].name, check, f"{rate:,.1f}", source, f"{count:,}"))
            total_seconds += count / rate
    show_table(
        ("step", "model", "check against CPU", "photos a second", "timed on", "pending"), rows
    )
    say(
        f"The pending photos will take about {timedelta(seconds=round(total_seconds))}, plus any downloads."
    )
    for problem in workspace.sources.problems():
        say(problem, error=True)


def _sample_jobs(workspace: Workspace, crops: pl.DataFrame) -> list[ImageJob]:
    paths = crops["path"].unique().sort().shuffle(seed=0).head(_SAMPLE_SIZE)
    sample = paths.to_frame().join(crops, on="path", maintain_order="left").with_row_index("key")
    return [job for job in workspace.models.jobs(sample) if job.path.is_file()]


def _measure_rate(
    runner: Runner, spec: PipelineSpec, sample: Sequence[ImageJob], job_count: int
) -> float:
    """Photos a second, with the workers that a job of `job_count` photos would have."""
    batch_size, jobs = runner.load(spec).batch_size, cycle(sample)
    runner.close()
    if job_count >= MIN_JOBS_FOR_PROCESSES:
        runner.start_processes(spec, wait_until_ready=True)
    count, is_warm = _WARM_UP_BATCHES * batch_size, False
    while True:
        # Each repeat of a photo needs keys of its own, or a batch would compute it only once.
        batch = [
            ImageJob(job.path, {index << 16 | i: box for i, box in enumerate(job.boxes.values())})
            for index, job in enumerate(islice(jobs, count))
        ]
        started = time.perf_counter()
        list(runner.run(spec, batch, job_count))
        seconds = time.perf_counter() - started
        if is_warm and seconds >= _MIN_TIMED_SECONDS:
            return count / seconds
        count, is_warm = 2 * count, True
