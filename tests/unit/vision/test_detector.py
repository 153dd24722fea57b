import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torchvision.ops import box_iou
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from geostyle.settings import DetectorSettings
from geostyle.vision.decoding import create_decoder
from geostyle.vision.devices import Hardware, select_hardware
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.models.detector import Detector, suppress_duplicates
from geostyle.vision.models.resnet import FusedResNet, fold_batch_norms
from geostyle.vision.pipeline import Pipeline
from geostyle.vision.regions import select_people
from geostyle.vision.synthetic import generate_image
from geostyle.vision.tasks import Detection, ModelSpec, PipelineSpec
from resources.inference.model_registry import download


@pytest.fixture(scope="module")
def directory():
    return download(DetectorSettings().model)


@pytest.fixture(scope="module")
def detector(directory):
    return Detector(directory, select_hardware("cpu"), 576)


def detect_people(detector, paths):
    spec = PipelineSpec(ModelSpec(Detection(576), None))
    jobs = [ImageJob(path, {key: WHOLE_IMAGE}) for key, path in enumerate(paths)]
    return [
        each.value
        for each in sorted(Pipeline(spec, [detector], create_decoder("cpu")).process(jobs))
    ]


@torch.inference_mode()
def test_fused_resnet_computes_what_timm_does():
    network = timm.create_model(
        f"local-dir:{download('timm/resnet50.a1_in1k')}", pretrained=True
    ).eval()
    x = torch.from_numpy(np.array(generate_image(96, 64, 0)))[None].permute(0, 3, 1, 2) / 64 - 2
    expected = network.forward_features(x)
    fold_batch_norms(network)
    (actual,) = FusedResNet(network, Hardware("cpu", "float32"), x)(x)
    torch.testing.assert_close(actual, expected, atol=1e-2, rtol=1e-3)


def test_boxes_match_those_of_the_stock_model(directory, detector, real_data):
    path = real_data / "outfits/images/0001.jpg"
    image, processor = Image.open(path), AutoImageProcessor.from_pretrained(directory)
    with torch.inference_mode():
        output = AutoModelForObjectDetection.from_pretrained(directory)(
            **processor(
                image, size={"shortest_edge": 480, "longest_edge": 800}, return_tensors="pt"
            )
        )
    (found,) = processor.post_process_object_detection(output, 0.99, [image.size[::-1]])
    expected = found["boxes"][found["labels"] == 1]
    actual = select_people(detect_people(detector, [path]), 0.9, 80).boxes
    assert len(expected) > 0
    assert box_iou(expected, torch.tensor(actual)).amax(1).min() > 0.85


def test_detections_do_not_depend_on_the_batch(detector, real_data, monkeypatch):
    paths = sorted((real_data / "scenes/images").iterdir())[:4]
    alone = select_people(detect_people(detector, paths), 0.9, 80)
    monkeypatch.setattr(Hardware, "batch_size", 64)
    together = select_people(detect_people(detector, paths), 0.9, 80)
    assert len(set(alone.photo_indices)) > 1
    assert alone.photo_indices.tolist() == together.photo_indices.tolist()
    assert box_iou(torch.tensor(alone.boxes), torch.tensor(together.boxes)).amax(1).min() > 0.85


@pytest.mark.parametrize(
    ("size", "height_fraction", "expected"),
    [((4000, 3000), 0.1, True), ((4000, 3000), 0.5, False), ((640, 480), 0.1, False)],
)
def test_full_pass_is_for_people_small_in_the_frame_but_not_in_pixels(
    detector, size, height_fraction, expected
):
    assert (
        detector.needs_full_pass(np.array([[0, 0, 0.1, height_fraction, 0.8]]), *size) == expected
    )


def test_duplicates_are_suppressed_within_an_image_only():
    person, duplicate, unlikely = (
        [-0.1, 0, 0.5, 0.5, 0.9],
        [-0.1, 0, 0.5, 0.52, 0.8],
        [0.6, 0.6, 1, 1, 0.1],
    )
    queries = torch.tensor(
        [[duplicate, person, unlikely], [unlikely] * 3, [unlikely, unlikely, duplicate]]
    )
    scores = [people[:, 4].tolist() for people in suppress_duplicates(queries)]
    assert scores == [pytest.approx([0.9]), [], pytest.approx([0.8])]
