"""Fine-tuning a whole backbone under a head for each attribute, as GeoStyle §3.1 does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from geostyle.core.arrays import IntArray
from geostyle.vision.decoding import Crops, create_decoder
from geostyle.vision.devices import Hardware, is_out_of_memory
from geostyle.vision.heads.calibration import UNLABELLED
from geostyle.vision.images import ImageFile, ImageJob, InvalidImageError
from geostyle.vision.models.backbones import Backbone

_BASE_BATCH_SIZE = 16  # the learning rates are those for this size
_HEAD_LEARNING_RATE = 2e-3
_MIN_STEPS_PER_EPOCH = 32
_BACKWARD_MEMORY_FACTOR = 2  # of `Hardware.batch_size`, which leaves room for several workers


def choose_batch_size(hardware: Hardware, example_count: int) -> int:
    """As large as suits the device, if that leaves enough optimizer steps."""
    limit = hardware.batch_size // _BACKWARD_MEMORY_FACTOR
    return max(min(limit, example_count // _MIN_STEPS_PER_EPOCH), _BASE_BATCH_SIZE)


def finetune(
    backbone: Backbone,
    people: Sequence[ImageJob],
    labels: Mapping[str, IntArray],
    epochs: int,
    learning_rate: float,
    track: Callable[[Iterable[Any], str, int], Iterable[Any]],
) -> list[float]:
    """Train `backbone` in place, in mixed precision, and return each step's loss.

    `people` has a job with one box for each row of `labels`. Missing labels are masked.
    """
    torch.manual_seed(0)
    rng, hardware, size = np.random.default_rng(0), backbone.hardware, (backbone.side,) * 2
    targets = torch.from_numpy(np.column_stack(list(labels.values()))).to(hardware.device)
    class_counts = [max(int(given.max()) + 1, 2) for given in labels.values()]
    with torch.no_grad():
        width = backbone(torch.zeros(1, *size, 3, device=hardware.device)).shape[1]
    heads = nn.Linear(width, sum(class_counts), device=hardware.device)
    batch_size = micro_batch_size = choose_batch_size(hardware, len(people))
    rate_scale = (batch_size / _BASE_BATCH_SIZE) ** 0.5  # the square-root rule for Adam
    groups: list[dict[str, Any]] = [
        {"params": backbone.parameters(), "lr": learning_rate * rate_scale},
        {"params": heads.parameters(), "lr": _HEAD_LEARNING_RATE * rate_scale},
    ]
    optimizer = torch.optim.AdamW(groups, fused=hardware.device_type == "cuda")
    scaler = torch.GradScaler(hardware.device_type, enabled=hardware.dtype == torch.float16)
    batches = [
        rows
        for _ in range(epochs)
        for rows in np.array_split(rng.permutation(len(people)), -(-len(people) // batch_size))
    ]
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
    # MPS is not thread-safe, so the loading thread leaves its crops on the CPU.
    decoder = create_decoder("cpu" if hardware.device == "mps" else hardware.device)

    def load_batch(rows: IntArray) -> Crops:
        files = {}
        for row in rows.tolist():
            with suppress(InvalidImageError):
                files[row] = ImageFile(people[row].path.read_bytes())
        boxes = [dict.fromkeys([row], *people[row].boxes.values()) for row in files]
        photos = decoder.decode(list(files.values()))
        return decoder.crop(list(zip(photos, boxes, strict=True)), size)

    def accumulate_gradients(pixels: Tensor, batch_targets: Tensor) -> Tensor:
        optimizer.zero_grad()
        total = torch.zeros((), device=hardware.device)
        for x, y in zip(
            *(each.split(micro_batch_size) for each in (pixels, batch_targets)), strict=True
        ):
            logits = heads(backbone(x) * width**0.5).split(class_counts, dim=1)
            losses = [
                functional.cross_entropy(own, target, ignore_index=UNLABELLED, reduction="sum")
                for own, target in zip(logits, y.T, strict=True)
            ]
            loss = torch.stack(losses).sum() / len(pixels)
            scaler.scale(loss).backward()
            total += loss.detach()
        return total

    step_losses = []
    # The backbone stays in evaluation mode: small batches would corrupt its norms' statistics.
    with ThreadPoolExecutor(1) as loader:
        futures = chain((loader.submit(load_batch, rows) for rows in batches), [None])
        for future, _ in track(pairwise(futures), "Fine-tuning", len(batches)):
            crops = future.result()
            if not crops.keys:
                continue
            pixels = crops.pixels.to(hardware.device)
            is_mirrored = torch.from_numpy(rng.random(len(pixels)) < 0.5).to(hardware.device)
            pixels = torch.where(is_mirrored[:, None, None, None], pixels.flip(2), pixels)
            while True:
                try:
                    step_losses.append(accumulate_gradients(pixels, targets[crops.keys]))
                    break
                except RuntimeError as error:
                    if micro_batch_size == 1 or not is_out_of_memory(error):
                        raise
                    micro_batch_size //= 2
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
    return [float(loss) for loss in step_losses]
