"""From a batch of image files to the models' outputs. The same code runs on every device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from geostyle.core.arrays import FloatArray
from geostyle.vision.decoding import BatchDecoder, Photo
from geostyle.vision.devices import is_out_of_memory
from geostyle.vision.images import WHOLE_IMAGE, Box, ImageFile, ImageJob, InvalidImageError
from geostyle.vision.models.detector import COARSE_SCALE, Detector, suppress_duplicates
from geostyle.vision.models.registry import Model
from geostyle.vision.regions import (
    KEPT,
    OUTCOMES,
    compute_crop_keys,
    select_people,
    serialize_detections,
)
from geostyle.vision.tasks import Detection, Output, PipelineSpec

type _Request = tuple[Photo, dict[int, Box]]

_PIXELS_PER_BATCH_ITEM = (
    1_500_000  # bounds the decoded photos in memory; larger ones count as several
)
_DETECTOR_BATCH_DIVISOR = 4  # the detector's activations are about this many times an encoder's
_MIN_PADDED_BATCH = 8


class Pipeline:
    """`models` are the loaded `spec.models`, all on one device. Threads may share a pipeline."""

    def __init__(self, spec: PipelineSpec, models: Sequence[Model], decoder: BatchDecoder) -> None:
        self._spec, self._models, self._decoder = spec, models, decoder
        self.hardware = models[0].hardware
        self.batch_size = self.hardware.batch_size

    @torch.inference_mode()
    def process(self, jobs: Sequence[ImageJob]) -> list[Output]:
        """The outputs for every key of `jobs`. If memory runs out, `batch_size` is halved for good."""
        while True:
            batch_size = self.batch_size
            try:
                return list(self._process(jobs))
            except RuntimeError as error:
                if batch_size == 1 or not is_out_of_memory(error):
                    raise
                self.batch_size = batch_size // 2

    def _process(self, jobs: Sequence[ImageJob]) -> Iterator[Output]:
        group: list[tuple[ImageFile, dict[int, Box]]] = []
        load = 0.0
        for job in jobs:
            try:
                file = ImageFile(job.path.read_bytes())
            except InvalidImageError as error:
                yield from (Output(0, key, str(error)) for key in job.boxes)
                continue
            group.append((file, job.boxes))
            load += max(file.width * file.height / _PIXELS_PER_BATCH_ITEM, 1)
            if load >= self.batch_size:
                yield from self._process_group(group)
                group, load = [], 0.0
        if group:
            yield from self._process_group(group)

    def _process_group(self, group: Sequence[tuple[ImageFile, dict[int, Box]]]) -> Iterator[Output]:
        files, boxes = zip(*group, strict=True)
        requests = list(zip(self._decoder.decode(files), boxes, strict=True))
        model, task = self._models[0], self._spec.model.task
        if not (isinstance(model, Detector) and isinstance(task, Detection)):
            yield from self._encode(0, requests)
            return
        photos = {key: photo for photo, boxes in requests for key in boxes}
        results = self._detect(model, photos, task.coarse_pass)
        if people := self._spec.people:
            found = {key: result for key, result in results.items() if isinstance(result, bytes)}
            selected = select_people(list(found.values()), people.threshold, people.min_height)
            is_kept = selected.outcomes == OUTCOMES.index(KEPT)
            contents = np.array(list(found), np.int64)[selected.photo_indices[is_kept]]
            crops = selected.crops[is_kept]
            crops_by_photo: dict[int, dict[int, Box]] = defaultdict(dict)
            keys = compute_crop_keys(contents, crops).tolist()
            for content, key, crop in zip(contents.tolist(), keys, crops.tolist(), strict=True):
                crops_by_photo[content][key] = crop
            yield from self._encode(1, [(photos[c], own) for c, own in crops_by_photo.items()])
        yield from (Output(0, key, result) for key, result in results.items())

    def _encode(self, model_index: int, requests: Sequence[_Request]) -> Iterator[Output]:
        model = self._models[model_index]
        crops = self._decoder.crop(requests, (model.side, model.side))
        yield from (Output(model_index, key, reason) for key, reason in crops.errors.items())
        if crops.keys:
            rows = self._call_model(model, crops.pixels, self.batch_size)
            for key, row in zip(crops.keys, rows.to(torch.float16).cpu().numpy(), strict=True):
                yield Output(model_index, key, row.tobytes())

    def _detect(
        self, detector: Detector, photos: dict[int, Photo], coarse_pass: bool
    ) -> dict[int, bytes | str]:
        found: dict[int, FloatArray | str] = {}
        remaining = photos
        if coarse_pass and not detector.has_fixed_size:
            found = self._detect_at_scale(detector, photos, COARSE_SCALE)
            remaining = {
                key: photos[key]
                for key, people in found.items()
                if not isinstance(people, str)
                and detector.needs_full_pass(people, *photos[key].file.size)
            }
        found |= self._detect_at_scale(detector, remaining, 1.0)
        return {
            key: people
            if isinstance(people, str)
            else serialize_detections(people, *photos[key].file.size)
            for key, people in found.items()
        }

    def _detect_at_scale(
        self, detector: Detector, photos: dict[int, Photo], scale: float
    ) -> dict[int, FloatArray | str]:
        buckets: dict[tuple[int, int], list[_Request]] = defaultdict(list)
        for key, photo in photos.items():
            size = detector.get_input_size(*photo.file.size, scale)
            buckets[size].append((photo, {key: WHOLE_IMAGE}))
        found: dict[int, FloatArray | str] = {}
        batch_size = max(self.batch_size // _DETECTOR_BATCH_DIVISOR, 1)
        for size, requests in buckets.items():
            crops = self._decoder.crop(requests, size)
            found |= crops.errors
            if crops.keys:
                queries = self._call_model(detector, crops.pixels, batch_size)
                found |= zip(crops.keys, suppress_duplicates(queries), strict=True)
        return found

    def _call_model(self, model: Model, pixels: Tensor, batch_size: int) -> Tensor:
        outputs = []
        for batch in pixels.split(batch_size):
            count = len(batch)
            if self.hardware.device_type != "cpu":
                # Kernels are planned anew for each shape, so batches are padded to a few sizes.
                step = max(2 ** count.bit_length() // 4, _MIN_PADDED_BATCH)
                padding = min(-count % step, batch_size - count)
                batch = (
                    torch.cat([batch, batch[:1].expand(padding, -1, -1, -1)]) if padding else batch
                )
            outputs.append(model(batch)[:count])
        return torch.cat(outputs)
