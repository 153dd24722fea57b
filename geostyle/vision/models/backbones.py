"""Networks that the attribute heads can be trained on, in place of SigLIP's embedding."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from geostyle.vision.devices import Hardware
from geostyle.vision.models.texts import quiet_transformers


class Backbone(nn.Module):
    """A timm model or SigLIP's image tower, from uint8 crops to unit vectors."""

    def __init__(self, directory: Path, hardware: Hardware) -> None:
        super().__init__()
        self.hardware = hardware
        self.network: Any
        if json.loads((directory / "config.json").read_bytes()).get("model_type") == "siglip":
            from transformers import SiglipVisionModel

            quiet_transformers()
            self.network = SiglipVisionModel.from_pretrained(directory)
            mean = std = (0.5,) * 3
            self.side: int = self.network.config.image_size
        else:
            import timm

            self.network = timm.create_model(
                f"local-dir:{directory}", pretrained=True, num_classes=0
            )
            config = self.network.pretrained_cfg
            mean, std, self.side = config["mean"], config["std"], config["input_size"][-1]
        self._mean, self._std = (255 * torch.tensor(x).to(hardware.device) for x in (mean, std))
        self.to(hardware.device).to(memory_format=torch.channels_last).eval()

    def normalize(self, pixels: Tensor) -> Tensor:
        return ((pixels - self._mean) / self._std).permute(0, 3, 1, 2)

    def forward(self, pixels: Tensor) -> Tensor:
        dtype = self.hardware.dtype
        with torch.autocast(self.hardware.device_type, dtype, enabled=dtype != torch.float32):
            output = self.network(self.normalize(pixels))
        return functional.normalize(getattr(output, "pooler_output", output).float(), dim=-1)
