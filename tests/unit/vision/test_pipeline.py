import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
import torch

from geostyle.errors import GeoStyleError, PassingError
from geostyle.vision import runner as runner_module
from geostyle.vision.decoding import create_decoder
from geostyle.vision.devices import Hardware
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.pipeline import Pipeline
from geostyle.vision.runner import Runner
from geostyle.vision.synthetic import generate_image
from geostyle.vision.tasks import (
    BackboneFeatures,
    Detection,
    Embedding,
    ModelSpec,
    PipelineSpec,
    VisualWords,
)
from geostyle.vision.verification import compute_reference, verify_model
from resources.inference.model_registry import download
from tests.helpers.processes import wait_until

CPU = Hardware("cpu", "float32")


class MeanColour:
    """A model that raises `error` for a batch of over `max_batch_size`."""

    side = 16

    def __init__(self, hardware=CPU, max_batch_size=1000, error=None, gain=1.0):
        self.hardware, self.max_batch_size, self.error, self.gain = (
            hardware,
            max_batch_size,
            error,
            gain,
        )

    def __call__(self, pixels):
        if len(pixels) > self.max_batch_size:
            raise self.error
        return pixels.float().mean((1, 2)) * self.gain


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    for seed in range(12):
        generate_image(60 + seed, 50, seed).save(directory / f"{seed}.jpg")
    return [ImageJob(directory / f"{seed}.jpg", {seed: WHOLE_IMAGE}) for seed in range(12)]


@pytest.fixture(scope="module")
def spec():
    return PipelineSpec(ModelSpec(VisualWords((2,)), download("timm/resnet18.a1_in1k")))


def create_pipeline(model):
    pipeline = Pipeline(
        PipelineSpec(ModelSpec(Embedding(True), None)), [model], create_decoder("cpu")
    )
    pipeline.batch_size = 16
    return pipeline


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")],
    ids=["cuda", "mps"],
)
def test_batch_size_is_halved_when_memory_runs_out(jobs, error):
    pipeline = create_pipeline(MeanColour(max_batch_size=5, error=error))
    assert pipeline.process(jobs) == create_pipeline(MeanColour()).process(jobs)
    assert pipeline.batch_size == 4


@pytest.mark.parametrize(
    ("max_batch_size", "message"), [(5, "shape mismatch"), (0, "out of memory")]
)
def test_error_that_a_smaller_batch_cannot_fix_is_raised(jobs, max_batch_size, message):
    with pytest.raises(RuntimeError, match=message):
        create_pipeline(
            MeanColour(max_batch_size=max_batch_size, error=RuntimeError(message))
        ).process(jobs)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MeanColour(gain=1.3), "differ from the CPU's by 30%"),
        (MeanColour(gain=np.nan), "differ from the CPU's"),
        (MeanColour(max_batch_size=0, error=RuntimeError("no kernel image")), "no kernel image"),
    ],
)
def test_verification_stops_a_device_that_differs_from_the_cpu(model, message):
    reference, decoder = compute_reference(MeanColour()), create_decoder("cpu")
    assert verify_model(MeanColour(gain=1.01), decoder, reference) == pytest.approx(0.01, rel=0.01)
    with pytest.raises(GeoStyleError, match=message):
        verify_model(model, decoder, reference)
    with pytest.raises(GeoStyleError, match="decoded pixels"):
        verify_model(MeanColour(), decoder, replace(reference, pixels=255 - reference.pixels))


def test_runner_checks_an_accelerator_before_any_output(jobs, monkeypatch):
    faulty = Hardware("cpu:0", "float32")
    monkeypatch.setattr(
        Hardware, "device_type", property(lambda self: "mps" if self == faulty else "cpu")
    )
    gains = {faulty: 2.0, CPU: 1.0}
    monkeypatch.setattr(
        runner_module, "load_model", lambda _, each: MeanColour(each, gain=gains[each])
    )
    monkeypatch.setattr(
        runner_module, "load_text_encoder", lambda _, each: lambda _: np.full(3, gains[each])
    )
    runner = Runner([faulty])
    with pytest.raises(GeoStyleError, match="model's outputs"):
        next(runner.run(PipelineSpec(ModelSpec(Embedding(True), None)), jobs, len(jobs)))
    with pytest.raises(GeoStyleError, match="text embeddings"):
        next(runner.embed_texts(None, ["a hat"]))


def test_runner_reads_only_a_few_jobs_ahead(jobs, spec):
    remaining = iter(jobs * 100)
    outputs = Runner([CPU]).run(spec, remaining, job_count=0)
    next(outputs)
    outputs.close()
    assert len(list(remaining)) > 1100


@pytest.mark.slow
def test_second_device_gets_a_worker_process_with_the_same_outputs(jobs, spec, monkeypatch):
    runner, batch_sizes = Runner([CPU, CPU]), []
    expected = sorted(runner.run(spec, jobs, len(jobs)))
    submit, earlier_children = runner_module._submit_to_process, multiprocessing.active_children()

    def record_batch(executor, batch):
        batch_sizes.append(len(batch))
        return submit(executor, batch)

    monkeypatch.setattr(runner_module, "_submit_to_process", record_batch)
    runner.start_processes(spec, wait_until_ready=True)
    assert sorted(set(runner.run(spec, jobs * 20, len(jobs)))) == expected
    assert sum(batch_sizes) > 0

    (worker,) = set(multiprocessing.active_children()) - set(earlier_children)
    worker.kill()
    wait_until(lambda: not worker.is_alive())
    with pytest.raises(PassingError, match="worker process died"):
        list(runner.run(spec, jobs * 20, len(jobs)))
    assert sorted(runner.run(spec, jobs, len(jobs))) == expected


@pytest.mark.parametrize(
    ("task", "format_1_id"),
    [
        (Embedding(True), "Embedding(merge_tokens=True)"),
        (Detection(576), "Detection(pixels=576)"),
        (VisualWords((8, 18, 31)), "VisualWords(layers=(8, 18, 31))"),
        (BackboneFeatures(None), None),
    ],
)
def test_cache_ids_are_those_of_released_stores(task, format_1_id):
    assert task.cache_id == format_1_id
