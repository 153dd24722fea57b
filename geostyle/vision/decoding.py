"""From a batch of files to a batch of crops on the model's device."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from geostyle.vision.images import Box, ImageFile, InvalidImageError, clip_box
from geostyle.vision.resizing import resize_boxes


@dataclass(eq=False)
class Photo:
    file: ImageFile
    pixels: Tensor | None = None
    """(3, height, width), if it was decoded on the device. Otherwise `file` decodes it."""


@dataclass(frozen=True)
class Crops:
    pixels: Tensor
    """uint8, (keys, height, width, 3), on the device."""
    keys: list[int]
    errors: dict[int, str]
    """The reason for each requested key that is not in `keys`."""


class BatchDecoder:
    """Decodes plain JPEGs on `device` if `use_device_decoder`, and other files with Pillow.

    With `thread_count` above 1, Pillow runs in a thread pool.
    """

    def __init__(self, device: str, thread_count: int, use_device_decoder: bool) -> None:
        self._device, self._use_device_decoder = device, use_device_decoder
        self._map: Callable[..., Iterable[dict[int, Tensor | str]]] = (
            ThreadPoolExecutor(thread_count).map if thread_count > 1 else map
        )

    def decode(self, files: Sequence[ImageFile]) -> list[Photo]:
        photos = [Photo(file) for file in files]
        plain = [photo for photo in photos if self._use_device_decoder and photo.file.is_plain_jpeg]
        if plain:
            from torchcodec.decoders import decode_jpeg

            # One bad file fails the call. Pillow then reads each, and gives the reason if it cannot.
            with suppress(RuntimeError):
                decoded = decode_jpeg([photo.file.data for photo in plain], device=self._device)
                for photo, pixels in zip(plain, decoded, strict=True):
                    photo.pixels = pixels
        return photos

    def crop(
        self, requests: Sequence[tuple[Photo, dict[int, Box]]], size: tuple[int, int]
    ) -> Crops:
        """Resize each box of each photo to `size`, (width, height)."""
        errors: dict[int, str] = {}
        device_boxes: dict[int, Box] = {}
        host_requests, images = [], []
        for photo, boxes in requests:
            clipped = {}
            for key, box in boxes.items():
                try:
                    clipped[key] = clip_box(box, *photo.file.size)
                except InvalidImageError as error:
                    errors[key] = str(error)
            if photo.pixels is not None:
                images += [photo.pixels] * len(clipped)
                device_boxes |= clipped
            elif clipped:
                host_requests.append((photo.file, clipped))

        host_results = self._map(partial(_crop_on_host, size=size), host_requests)
        parts = [torch.empty(0, size[1], size[0], 3, dtype=torch.uint8, device=self._device)]
        if images:
            parts.append(resize_boxes(images, np.array(list(device_boxes.values()), float), size))
        results = {key: result for each in host_results for key, result in each.items()}
        errors |= {key: result for key, result in results.items() if isinstance(result, str)}
        host_crops = {key: result for key, result in results.items() if isinstance(result, Tensor)}
        if host_crops:
            shape, is_cuda = (len(host_crops), *parts[0].shape[1:]), parts[0].is_cuda
            staging = torch.empty(shape, dtype=torch.uint8, pin_memory=is_cuda)
            torch.stack(list(host_crops.values()), out=staging)
            parts.append(staging.to(self._device, non_blocking=is_cuda))
        return Crops(torch.cat(parts), [*device_boxes, *host_crops], errors)


def create_decoder(device: str, core_count: int | None = None) -> BatchDecoder:
    """The decoder that suits `device`. On the CPU, the model's own threads use all the cores."""
    thread_count = 1 if device == "cpu" else core_count or torch.get_num_threads()
    return BatchDecoder(device, thread_count, use_device_decoder=device.startswith("cuda"))


def _crop_on_host(
    request: tuple[ImageFile, dict[int, Box]], size: tuple[int, int]
) -> dict[int, Tensor | str]:
    file, boxes = request
    try:
        file.decode(list(boxes.values()), size)
        return {key: torch.from_numpy(file.crop(box, size)) for key, box in boxes.items()}
    except InvalidImageError as error:
        return dict.fromkeys(boxes, str(error))
