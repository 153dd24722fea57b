"""Loading the model of a task."""

from typing import Protocol

from safetensors.torch import load_file
from torch import Tensor

from geostyle.vision.devices import Hardware
from geostyle.vision.models.activations import Activations
from geostyle.vision.models.backbones import Backbone
from geostyle.vision.models.detector import Detector
from geostyle.vision.models.siglip import SiglipImages
from geostyle.vision.tasks import BackboneFeatures, Detection, Embedding, ModelSpec, VisualWords


class Model(Protocol):
    """Maps uint8 images, (batch, height, width, 3), to a tensor with one entry for each."""

    side: int
    hardware: Hardware

    def __call__(self, pixels: Tensor, /) -> Tensor: ...


def load_model(spec: ModelSpec, hardware: Hardware) -> Model:
    match spec.task:
        case Detection(pixels):
            return Detector(spec.directory, hardware, pixels)
        case Embedding(merge_tokens):
            return SiglipImages(spec.directory, hardware, merge_tokens)
        case VisualWords(layers):
            return Activations(spec.directory, hardware.unquantized, layers)
        case BackboneFeatures(finetuned):
            backbone = Backbone(spec.directory, hardware.unquantized)
            if finetuned:
                backbone.load_state_dict(load_file(finetuned))
            return backbone
