"""The peer of the GPU benchmark: each model as its library ships it, in a tuned PyTorch loop.

It has a DataLoader worker for each core, JPEG draft decoding, uint8 batches in pinned memory,
normalization on the device, float16, channels-last tensors and cuDNN's autotuner.
"""

import os

import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader
from transformers import AutoImageProcessor, AutoModelForObjectDetection, SiglipVisionModel


class Photos:
    def __init__(self, paths, size):
        self.paths, self.size = paths, size

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with Image.open(self.paths[index]) as image:
            image.draft("RGB", self.size)
            return np.array(image.convert("RGB").resize(self.size, Image.Resampling.BICUBIC))


def create_loader(paths, size, batch_size, hardware):
    return DataLoader(
        Photos(paths, size),
        batch_size,
        num_workers=os.cpu_count(),
        pin_memory=hardware.device_type == "cuda",
        persistent_workers=True,
        multiprocessing_context="fork",
    )


@torch.inference_mode()
def run_loop(loader, step, hardware):
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        for pixels in loader:
            x = pixels.to(hardware.device, non_blocking=True).to(hardware.dtype)
            step(x.div_(127.5).sub_(1).permute(0, 3, 1, 2))


def move_model(model, hardware):
    return model.eval().to(hardware.device, hardware.dtype, memory_format=torch.channels_last)


def create_embedding_step(directory, hardware):
    model = move_model(SiglipVisionModel.from_pretrained(directory), hardware)
    return lambda x: model(x).pooler_output.to("cpu", non_blocking=True)


def create_detection_step(directory, hardware):
    model = move_model(AutoModelForObjectDetection.from_pretrained(directory), hardware)
    processor = AutoImageProcessor.from_pretrained(directory)

    def step(x):
        output = model(pixel_values=x)
        output.logits, output.pred_boxes = (
            y.float().cpu() for y in (output.logits, output.pred_boxes)
        )
        return processor.post_process_object_detection(output, 0.3)

    return step


def create_visual_words_step(directory, hardware, layers=(8, 18, 31)):
    """It stops after the stage that holds the last of `layers`."""
    network = timm.create_model(f"local-dir:{directory}", pretrained=True)
    network.layer4 = network.global_pool = network.fc = torch.nn.Identity()
    move_model(network, hardware)
    norms = [layer for name, layer in network.named_modules() if "bn" in name.rpartition(".")[2]]
    statistics = []

    def record(_layer, _inputs, output):
        grid = output.flatten(2).abs().contiguous()
        top = grid.topk(-(-grid.shape[2] // 20), sorted=False).values
        statistics.extend([top.amax(2), top.amin(2)])

    for layer in layers:
        norms[layer - 1].register_forward_hook(record)

    def step(x):
        statistics.clear()
        network(x)
        return torch.cat(statistics, dim=1).to("cpu", non_blocking=True)

    return step
