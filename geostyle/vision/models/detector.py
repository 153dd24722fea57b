"""Finding people in photos with a pretrained detector. It gives boxes, and nothing about whom."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from geostyle.core.arrays import FloatArray
from geostyle.errors import GeoStyleError
from geostyle.vision.devices import Hardware
from geostyle.vision.models.layers import create_linear
from geostyle.vision.models.resnet import FUSIBLE_RESNETS, FusedResNet, fold_batch_norms
from geostyle.vision.models.texts import quiet_transformers
from geostyle.vision.synthetic import generate_image

_MIN_SCORE = 0.3  # of what is cached; the threshold in the settings is applied afterwards
_NMS_IOU = 0.7
_STRIDE = 32  # of the last feature map
_MAX_ASPECT_STEPS = 3  # aspect ratios are rounded to powers of √2, from 1 : 2.8 to 2.8 : 1
_MIN_QUANTIZED_WEIGHTS = 2**19  # in a smaller layer, int8 saves less than quantizing costs
_CALIBRATION_SIDE = 256
_COCO_CLASS_COUNT = 91

# These four were chosen on composites of people from Clothing Co-Parsing (Yang, Luo and Lin 2014).
_DECODER_LAYER_COUNT = 3  # of DETR's six; the others only remove duplicates, which NMS does too
COARSE_SCALE = 0.78
_MIN_RELIABLE_HEIGHT = 56  # pixels of the detector's input; recall falls for shorter people
_MIN_CANDIDATE_SCORE = 0.5

_MIN_USEFUL_HEIGHT = 80  # pixels of the photo; the default `min_height`


class Detector:
    """Any object detector of Hugging Face's transformers that has a class `person`."""

    def __init__(self, directory: Path, hardware: Hardware, side: int) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        quiet_transformers()
        self.hardware, self.side = hardware, side
        processor: Any = AutoImageProcessor.from_pretrained(directory)
        self._fixed_size = (processor.size.get("width"), processor.size.get("height"))
        self.has_fixed_size = all(self._fixed_size)
        statistics = (processor.image_mean, processor.image_std)
        mean, std = map(torch.tensor, statistics if processor.do_normalize else ([0.0], [1.0]))
        self._pixel_scale = hardware.cast_tensor(1 / (255 * std))
        self._pixel_offset = hardware.cast_tensor(-mean / std)

        model = AutoModelForObjectDetection.from_pretrained(directory).eval().requires_grad_(False)
        labels = {name.lower(): int(index) for index, name in model.config.id2label.items()}
        if "person" not in labels:
            raise GeoStyleError(f"The detector {directory} has no class `person`.")
        self._person_index = labels["person"]
        self._optimize_layers(model)
        self._model = model.to(hardware.device, hardware.dtype, memory_format=torch.channels_last)

    def get_input_size(self, width: int, height: int, scale: float = 1.0) -> tuple[int, int]:
        """The shape bucket of a photo: one of seven sizes with an area of about (side × scale)²."""
        if self.has_fixed_size:
            return self._fixed_size
        steps = np.clip(round(2 * np.log2(width / height)), -_MAX_ASPECT_STEPS, _MAX_ASPECT_STEPS)
        cells, stretch = self.side * scale / _STRIDE, 2 ** (int(steps) / 4)
        return max(round(cells * stretch), 1) * _STRIDE, max(round(cells / stretch), 1) * _STRIDE

    def needs_full_pass(self, people: FloatArray, width: int, height: int) -> bool:
        """Whether a coarse pass saw someone who is small in its input, but not in the photo."""
        fractions = (people[:, 3] - people[:, 1])[people[:, 4] > _MIN_CANDIDATE_SCORE]
        _, input_height = self.get_input_size(width, height, COARSE_SCALE)
        is_small = fractions * input_height < _MIN_RELIABLE_HEIGHT
        return bool((is_small & (fractions * height >= _MIN_USEFUL_HEIGHT)).any())

    def __call__(self, pixels: Tensor) -> Tensor:
        """Map uint8 images, (batch, height, width, 3), to shape (batch, queries, 5).

        A row holds x1, y1, x2 and y2 as fractions of the image, and the probability of `person`.
        """
        output = self._model(pixel_values=self._normalize(pixels))
        logits = output.logits.float()
        # DETR and YOLOS have a last class for "no object". Other detectors score each class alone.
        is_softmax = logits.shape[-1] > self._model.config.num_labels
        scores = (logits.softmax(-1) if is_softmax else logits.sigmoid())[..., [self._person_index]]
        centres, sides = output.pred_boxes.float().split(2, dim=-1)
        return torch.cat([centres - sides / 2, centres + sides / 2, scores], dim=-1)

    def _normalize(self, pixels: Tensor) -> Tensor:
        return torch.addcmul(self._pixel_offset, pixels, self._pixel_scale).permute(0, 3, 1, 2)

    def _optimize_layers(self, model: Any) -> None:
        fold_batch_norms(model)
        backbone = getattr(getattr(model.config, "backbone_config", None), "backbone", None)
        if model.config.model_type != "detr" or backbone not in FUSIBLE_RESNETS:
            return
        images = [generate_image(_CALIBRATION_SIDE, _CALIBRATION_SIDE, seed) for seed in range(2)]
        calibration = self._normalize(torch.from_numpy(np.stack(images)).to(self.hardware.device))
        encoder = model.model.backbone
        encoder.model = FusedResNet(encoder.model, self.hardware, calibration.float())
        # The COCO checkpoints were trained with a loss on every decoder layer; others may not be.
        if model.config.num_labels == _COCO_CLASS_COUNT:
            del model.model.decoder.layers[_DECODER_LAYER_COUNT:]
        for name, layer in list(model.named_modules()):
            if isinstance(layer, nn.Linear) and layer.weight.numel() >= _MIN_QUANTIZED_WEIGHTS:
                model.set_submodule(name, create_linear(layer.weight, layer.bias, self.hardware))


def suppress_duplicates(queries: Tensor) -> list[FloatArray]:
    """The people among each image's rows of `Detector.__call__`, by descending score."""
    from torchvision.ops import batched_nms

    image_indices, query_indices = (queries[..., 4] > _MIN_SCORE).nonzero(as_tuple=True)
    rows = queries[image_indices, query_indices]
    kept = batched_nms(rows[:, :4] + 1, rows[:, 4], image_indices, _NMS_IOU)  # needs corners ≥ 0
    people = torch.column_stack([rows, image_indices])[kept].cpu().numpy()
    return [people[people[:, 5] == index, :5] for index in range(len(queries))]
