"""Photos a second on an accelerator, from JPEG files to the cache, beside a tuned plain loop.

`python -m benchmarks.gpu` needs Python 3.12 or later, torch, torchvision, torchcodec, timm,
transformers, pillow-heif and scikit-learn. The weights are random and the photos generated, so it
needs no network. Names of tasks as arguments select those alone.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from scipy.sparse import random_array

from benchmarks import plain_loops, random_models
from geostyle.catalog.polylda import Priors, document_topics, fit_topics
from geostyle.vision import runner as runner_module
from geostyle.vision.devices import Hardware, list_hardware
from geostyle.vision.heads.finetuning import choose_batch_size, finetune
from geostyle.vision.images import WHOLE_IMAGE, ImageFile, ImageJob
from geostyle.vision.models.backbones import Backbone
from geostyle.vision.models.detector import Detector
from geostyle.vision.models.registry import load_model
from geostyle.vision.synthetic import generate_image
from geostyle.vision.tasks import Detection, Embedding, ModelSpec, PipelineSpec, VisualWords
from resources.storage.inference_cache import Cache

# The size, the noise that gives a photo's file size at quality 90, and the peer's batch size.
PHOTO_KINDS = {"640 px": ((640, 480), 3, 256), "12 MP": ((4000, 3000), 5, 32)}
DISTINCT_PHOTOS = 16
SECONDS_PER_RUN = 5

# The peer has no coarse pass, and random weights cannot say how often it would suffice.
TASKS = {
    "embedding": (Embedding(True), random_models.save_siglip, plain_loops.create_embedding_step),
    "detection": (
        Detection(576, False),
        random_models.save_detr,
        plain_loops.create_detection_step,
    ),
    "words": (
        VisualWords((8, 18, 31)),
        random_models.save_resnet,
        plain_loops.create_visual_words_step,
    ),
}


def write_photos(directory, size, noise):
    def write_photo(seed):
        image = generate_image(640, 480, seed).filter(ImageFilter.GaussianBlur(1)).resize(size)
        grain = np.random.default_rng(seed).standard_normal((*size[::-1], 1), np.float32) * noise
        pixels = (np.asarray(image) + grain).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path := directory / f"{size[0]}-{seed}.jpg", quality=90)
        return path

    with ThreadPoolExecutor() as pool:
        return list(pool.map(write_photo, range(DISTINCT_PHOTOS)))


def measure_seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def create_jobs(paths, count):
    keys = np.random.default_rng().integers(2**63, size=count).tolist()
    return (ImageJob(path, {key: WHOLE_IMAGE}) for key, path in zip(keys, cycle(paths)))


def measure_pipeline(runner, spec, paths, cache, is_long_job):
    """Photos a second, after a first run that warms up and estimates how many to time."""

    def run(count):
        job_count = runner_module.MIN_JOBS_FOR_PROCESSES if is_long_job else 0
        outputs = runner.run(spec, create_jobs(paths, count), job_count)
        cache.save((key, value) for _, key, value in outputs)

    count = runner.devices[0].batch_size * (16 if is_long_job else 6)
    rate = count / measure_seconds(run, count)
    count = max(int(rate * SECONDS_PER_RUN), count)
    return count / measure_seconds(run, count)


@torch.inference_mode()
def measure_model_alone(model, size):
    """Photos a second, on a batch of pixels that is on the device already."""
    batch_size = max(model.hardware.batch_size // (4 if isinstance(model, Detector) else 1), 1)
    image = torch.from_numpy(np.array(generate_image(*size, seed=0))).to(model.hardware.device)
    pixels = image.expand(batch_size, -1, -1, -1).contiguous()
    measure_seconds(lambda: [model(pixels) for _ in range(3)])
    return 20 * batch_size / measure_seconds(lambda: [model(pixels) for _ in range(20)])


def measure_plain_loop(step, paths, size, batch_size, hardware):
    round_size = batch_size * torch.get_num_threads()
    loader = plain_loops.create_loader(
        list(islice(cycle(paths), 4 * round_size)), size, batch_size, hardware
    )
    plain_loops.run_loop(islice(loader, 2), step, hardware)
    batches = iter(loader)  # this waits for the batches that the warm-up left in flight
    return 4 * round_size / measure_seconds(plain_loops.run_loop, batches, step, hardware)


def compare_task(name, directory, photos, devices):
    task, save_model, create_step = TASKS[name]
    save_model(directory / name)
    spec, runner = PipelineSpec(ModelSpec(task, directory / name)), runner_module.Runner(devices)
    cache, hardware = Cache(directory / f"{name}.sqlite"), devices[0].unquantized
    load_seconds = measure_seconds(runner.load, spec)
    model = runner.models[spec.model]
    size = model.get_input_size(640, 480) if name == "detection" else (model.side, model.side)
    model_rate = measure_model_alone(model, size)
    step, rates = create_step(directory / name, hardware), {}
    for kind, paths in photos.items():
        batch_size = min(
            PHOTO_KINDS[kind][2], hardware.batch_size // (4 if name == "detection" else 1) or 1
        )
        plain = measure_plain_loop(step, paths, size, batch_size, hardware)
        rates[kind] = plain, measure_pipeline(runner, spec, paths, cache, is_long_job=False)
    start_seconds = measure_seconds(runner.start_processes, spec, True)
    for kind, (plain, short) in rates.items():
        long = measure_pipeline(runner, spec, photos[kind], cache, is_long_job=True)
        print(
            f"| {name} | {kind} | {long:,.0f} | {short:,.0f} | {plain:,.0f} | {long / plain:.2f} "
            f"| {model_rate:,.0f} | {long / model_rate:.0%} |"
        )
    runner.close()
    return (
        f"{name}: loaded and checked in {load_seconds:.0f} s, with a relative error of "
        f"{runner.errors.get(spec.model, 0):.4f}; processes started in {start_seconds:.0f} s"
    )


@torch.inference_mode()
def measure_cosine(directory, paths, hardware):
    """The lowest cosine between an embedding on `hardware` and on the CPU in float32."""
    crops = np.stack([ImageFile(path.read_bytes()).crop(WHOLE_IMAGE, (224, 224)) for path in paths])
    views = [
        load_model(ModelSpec(Embedding(True), directory), each)(
            torch.from_numpy(crops).to(each.device)
        )
        for each in (hardware, Hardware("cpu", "float32"))
    ]
    return float(torch.cosine_similarity(*(x.cpu().reshape(-1, 768) for x in views)).min())


def run_finetuning(directory, paths, hardware):
    """The label is the photo's parity, so the loss can fall to 0."""
    count = 16 * hardware.batch_size
    people, losses = list(create_jobs(paths, count)), []
    arguments = (people, {"parity": np.arange(count) % 2}, 2, 5e-5, lambda items, *_: items)
    backbone = Backbone(directory, hardware)
    seconds = measure_seconds(lambda: losses.extend(finetune(backbone, *arguments)))
    return (
        f"fine-tuning: {2 * count / seconds:,.0f} photos a second in batches of "
        f"{choose_batch_size(hardware, count)}; the loss goes from {losses[0]:.3f} to {losses[-1]:.3f}"
    )


def run_polylda(hardware):
    shapes = [((4000, 1216), 0.2), ((4000, 2500), 0.002)]
    corpus = [(random_array(s, density=d, rng=0) > 0).astype(np.float32).tocsr() for s, d in shapes]
    weights = [
        document_topics(corpus, fit_topics(corpus, 50, Priors(0.1), 30, 0, device), device)
        for device in (hardware.device, "cpu")
    ]
    return f"PolyLDA: topic weights differ from the CPU's by at most {abs(np.subtract(*weights)).max():.1e}"


def main():
    devices = list_hardware()
    hardware = devices[0]
    name = torch.cuda.get_device_name() if hardware.device_type == "cuda" else hardware.device
    print(f"{len(devices)} × {name}, {torch.get_num_threads()} cores, torch {torch.__version__}\n")
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        photos = {kind: write_photos(directory, *row[:2]) for kind, row in PHOTO_KINDS.items()}
        print({kind: f"{paths[0].stat().st_size / 1e6:.2f} MB" for kind, paths in photos.items()})
        print(
            "| Task | Photos | Long job | Short job | Plain loop | Ratio | Model alone | Of that |"
        )
        names = [name for name in TASKS if name in sys.argv] or list(TASKS)
        notes = [compare_task(name, directory, photos, devices) for name in names]
        print(*notes, sep="\n")
        if "embedding" in names:
            cosine = measure_cosine(directory / "embedding", photos["640 px"], hardware)
            print(f"lowest cosine to the CPU's float32: {cosine:.5f}")
            print(run_finetuning(directory / "embedding", photos["640 px"], hardware))
        if "words" in names:
            print(run_polylda(hardware))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
