"""Checking one small batch on an accelerator against the CPU, before a job depends on it."""

import io
from dataclasses import dataclass

import torch
from torch import Tensor

from geostyle.core.arrays import FloatArray, Pixels
from geostyle.errors import GeoStyleError
from geostyle.vision.decoding import BatchDecoder, create_decoder
from geostyle.vision.devices import Hardware
from geostyle.vision.images import WHOLE_IMAGE, ImageFile
from geostyle.vision.models.detector import Detector
from geostyle.vision.models.registry import Model
from geostyle.vision.synthetic import generate_image

MAX_RELATIVE_ERROR = 0.1
"""Rounding to 16 bits stays well below this, and a faulty kernel or driver does not."""

REFERENCE_HARDWARE = Hardware("cpu", "float32")

_ADVICE = 'Check its driver, or set `precision = "float32"` or `device = "cpu"` in [compute].'
_IMAGE_COUNT, _IMAGE_WIDTH, _IMAGE_HEIGHT = 2, 400, 300


@dataclass(frozen=True)
class Reference:
    """The crops of generated JPEGs, and a model's outputs for them, on the CPU in float32."""

    pixels: Pixels
    outputs: FloatArray


@torch.inference_mode()
def compute_reference(cpu_model: Model) -> Reference:
    pixels = _decode_samples(cpu_model, create_decoder("cpu"))
    return Reference(pixels.numpy(), cpu_model(pixels).numpy())


@torch.inference_mode()
def verify_model(model: Model, decoder: BatchDecoder, reference: Reference) -> float:
    """Return the relative error of the outputs. Raise if theirs or the decoder's is too large."""
    try:
        pixels = _decode_samples(model, decoder)
        outputs = model(torch.from_numpy(reference.pixels).to(model.hardware.device)).float().cpu()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise GeoStyleError(
            f"A test batch fails on {model.hardware}: {cause}. {_ADVICE}"
        ) from error
    verify_values("decoded pixels", pixels.cpu().numpy(), reference.pixels, model.hardware)
    return verify_values("model's outputs", outputs.numpy(), reference.outputs, model.hardware)


def verify_values(
    name: str, actual: Pixels | FloatArray, expected: Pixels | FloatArray, hardware: Hardware
) -> float:
    """Return the relative L1 error of `actual`, or raise if it is over `MAX_RELATIVE_ERROR`."""
    error = float(abs(actual.astype(float) - expected).sum() / abs(expected).sum())
    if not error <= MAX_RELATIVE_ERROR:  # NaN fails too
        raise GeoStyleError(
            f"On {hardware}, the {name} for a test batch differ from the CPU's by {error:.0%}; "
            f"the limit is {MAX_RELATIVE_ERROR:.0%}. {_ADVICE}"
        )
    return error


def _decode_samples(model: Model, decoder: BatchDecoder) -> Tensor:
    files = []
    for seed in range(_IMAGE_COUNT):
        generate_image(_IMAGE_WIDTH, _IMAGE_HEIGHT, seed).save(buffer := io.BytesIO(), "JPEG")
        files.append(ImageFile(buffer.getvalue()))
    size = (model.side, model.side)
    if isinstance(model, Detector):
        size = model.get_input_size(_IMAGE_WIDTH, _IMAGE_HEIGHT)
    photos = enumerate(decoder.decode(files))
    return decoder.crop([(photo, {key: WHOLE_IMAGE}) for key, photo in photos], size).pixels
