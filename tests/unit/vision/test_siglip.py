import numpy as np
import pytest
import torch
from transformers import SiglipVisionModel

from geostyle.demo.photos import drawn_person
from geostyle.settings import VisionSettings
from geostyle.vision.devices import Hardware, select_hardware
from geostyle.vision.models.layers import create_linear
from geostyle.vision.models.siglip import SiglipImages
from resources.inference.model_registry import download


@pytest.fixture(scope="module")
def folder():
    return download(VisionSettings().model)


@pytest.fixture(scope="module")
def pixels():
    people = [drawn_person(np.random.default_rng(seed)).resize((224, 224)) for seed in range(3)]
    return torch.from_numpy(np.stack(people))


@torch.inference_mode()
def test_the_rearranged_tower_computes_what_transformers_does(folder, pixels):
    theirs = SiglipVisionModel.from_pretrained(folder)(pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    for hardware, least in ((Hardware("cpu", "float32"), 0.9999), (select_hardware("cpu"), 0.99)):
        ours = SiglipImages(folder, hardware, merge=False)(pixels)[:, :768]
        assert torch.cosine_similarity(ours, theirs.pooler_output).min() > least


@torch.inference_mode()
def test_an_embedding_does_not_depend_on_its_batch(folder, pixels):
    model = SiglipImages(folder, select_hardware("cpu"))
    alone = torch.cat([model(one) for one in pixels.split(1)])
    assert torch.equal(model(pixels), alone)


@torch.inference_mode()
def test_a_linear_layer_does_not_overflow_on_inputs_that_are_all_at_their_largest():
    layer = create_linear(torch.ones(32, 64), torch.zeros(32), select_hardware("cpu"))
    assert layer(torch.ones(4, 64)).float().numpy() == pytest.approx(64, rel=0.02)
