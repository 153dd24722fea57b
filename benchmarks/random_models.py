"""The default architectures with random weights, for hosts that cannot download models."""

import timm
import torch
from torch import nn
from transformers import (
    DetrConfig,
    DetrForObjectDetection,
    DetrImageProcessor,
    SiglipConfig,
    SiglipModel,
)

PEOPLE_PER_PHOTO = 3


def save_siglip(directory):
    torch.manual_seed(0)
    SiglipModel(SiglipConfig(text_config={"num_hidden_layers": 1})).save_pretrained(directory)


def save_resnet(directory):
    torch.manual_seed(0)
    network = timm.create_model("resnet50.a1_in1k")
    initialize_resnet(network)
    timm.models._hub.save_for_hf(network, directory, safe_serialization=True)


@torch.no_grad()
def save_detr(directory):
    """The classifier is shifted so that some queries are people, which post-processing must handle."""
    torch.manual_seed(0)
    labels = {index: f"class {index}" for index in range(91)} | {1: "person"}
    model = DetrForObjectDetection(DetrConfig(id2label=labels)).eval()
    initialize_resnet(model.model.backbone)
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_normal_(layer.weight)
    nn.init.normal_(model.model.query_position_embeddings.weight, std=8)
    logits = model(torch.randn(2, 3, 320, 320)).logits
    margins = logits[..., 1] - logits.logsumexp(-1)
    model.class_labels_classifier.bias[1] -= margins.quantile(1 - PEOPLE_PER_PHOTO / 100) + 0.85
    model.save_pretrained(directory)
    DetrImageProcessor().save_pretrained(directory)


@torch.no_grad()
def initialize_resnet(network):
    """Keep the activations near 1. timm starts each block at zero, and zeros compute faster."""
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
        elif name.endswith("bn3"):
            layer.weight.fill_(0.2)
