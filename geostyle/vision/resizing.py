"""Cropping and resizing many boxes at once on any device, with Pillow's bicubic filter."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from geostyle.core.arrays import FloatArray, IntArray

_FILTER_RADIUS = 2
_MAX_CHUNK_PIXELS = 2**26  # about 0.6 GB of intermediate tensors
_ALIGNMENT = 8  # of matrix sides, for tensor cores


def resize_boxes(images: Sequence[Tensor], boxes: FloatArray, size: tuple[int, int]) -> Tensor:
    """Resize `boxes[i]` of `images[i]` to `size`, (width, height), with antialiasing.

    Images are uint8, (3, height, width), and boxes lie inside them. Returns uint8 of shape
    (boxes, height, width, 3). Each axis is resampled by one batched matrix product.
    """
    device = images[0].device
    dtype = torch.float32 if device.type == "cpu" else torch.float16
    margins = _FILTER_RADIUS * np.maximum((boxes[:, 2:] - boxes[:, :2]) / size, 1)
    limits = np.array([image.shape[:0:-1] for image in images])
    origins = np.floor(boxes[:, :2] - margins).clip(0).astype(int)
    extents = np.minimum(np.ceil(boxes[:, 2:] + margins), limits).astype(int) - origins
    result = torch.empty(len(boxes), size[1], size[0], 3, dtype=torch.uint8, device=device)
    for rows, (width, height) in _split_by_extent(extents):
        padded = torch.empty(len(rows), 3, height, width, dtype=torch.uint8, device=device)
        windows = np.column_stack([rows, origins[rows], extents[rows]]).tolist()
        for target, (row, x, y, w, h) in zip(padded, windows, strict=True):
            target[:, :h, :w] = images[row][:, y : y + h, x : x + w]
        spans = np.stack([boxes[rows, :2] - origins[rows], boxes[rows, 2:] - origins[rows]], -1)
        horizontal, vertical = (
            _compute_weights(spans[:, axis], extents[rows, axis], length, size[axis], device, dtype)
            for axis, length in enumerate((width, height))
        )
        columns = padded.flatten(1, 2).to(dtype) @ horizontal.mT
        resized = vertical @ columns.unflatten(1, (3, height)).permute(0, 2, 3, 1).flatten(2)
        pixels = resized.round_().clamp_(0, 255).to(torch.uint8).unflatten(2, (-1, 3))
        result[torch.from_numpy(rows)] = pixels
    return result


def _split_by_extent(extents: IntArray) -> Iterator[tuple[IntArray, list[int]]]:
    """Yield the indices of boxes of similar size, and the (width, height) that they are padded to."""
    order = np.argsort(extents.prod(axis=1), kind="stable")
    while len(order):
        padded = -(-np.maximum.accumulate(extents[order]) // _ALIGNMENT) * _ALIGNMENT
        pixel_counts = padded.prod(axis=1) * np.arange(1, len(order) + 1)
        count = max(int(np.searchsorted(pixel_counts, _MAX_CHUNK_PIXELS, "right")), 1)
        yield order[:count], padded[count - 1].tolist()
        order = order[count:]


def _compute_weights(
    spans: FloatArray,
    lengths: IntArray,
    padded_length: int,
    output_length: int,
    device: torch.device,
    dtype: torch.dtype,
) -> Tensor:
    """The resampling matrix of one axis, (boxes, output_length, padded_length).

    `spans` holds each box's start and end. Inputs from `lengths` onwards are padding.
    """
    steps = (spans[:, 1] - spans[:, 0]) / output_length
    stretches = np.maximum(steps, 1)
    parameters = np.array([spans[:, 0], steps, stretches, lengths], np.float32)
    start, step, stretch, length = torch.from_numpy(parameters).to(device)[..., None, None]
    centres = start + step * (torch.arange(output_length, device=device)[:, None] + 0.5)
    taps = torch.arange(2 * int(np.ceil(_FILTER_RADIUS * stretches.max())) + 1, device=device)
    indices = (centres - _FILTER_RADIUS * stretch + 0.5).floor() + taps
    x = ((indices + 0.5 - centres) / stretch).abs()
    weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    weights *= (x < _FILTER_RADIUS) & (indices >= 0) & (indices < length)
    weights /= weights.sum(dim=2, keepdim=True)
    matrix = torch.zeros(len(spans), output_length, padded_length, dtype=dtype, device=device)
    return matrix.scatter_add_(2, indices.long().clamp(0, padded_length - 1), weights.to(dtype))
