import numpy as np
import polars as pl
import pytest

from geostyle.settings import DetectorSettings
from geostyle.vision.heads.attributes import Features, from_table, to_table, untrained
from geostyle.vision.heads.calibration import UNLABELLED, estimated_mix, softmax
from geostyle.vision.heads.evaluation import quality
from geostyle.vision.heads.prompts import Linear
from geostyle.vision.heads.training import trained_attributes
from geostyle.vision.people import detected_people

CENTRES = 2.2 * np.eye(3, 8, dtype=np.float32)
IDEAL = Linear(CENTRES, np.zeros(3, np.float32))


def people(count, mix, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, count, p=mix)
    x = (CENTRES[labels] + rng.normal(size=(count, 8))).astype(np.float32)
    return Features(x, x), labels


def trained(prompt, features, labels):
    model = {"a": untrained("xyz", prompt)}
    return trained_attributes(model, features, {"a": labels}, np.arange(len(labels)) % 5, None)[0][
        "a"
    ]


def test_the_mix_is_estimated_with_no_labels():
    features, _ = people(5000, [0.8, 0.15, 0.05])
    mix = estimated_mix(softmax(IDEAL(features.siglip)), np.full(3, 1 / 3), 3)
    assert mix == pytest.approx([0.8, 0.15, 0.05], abs=0.015)


@pytest.mark.parametrize(("count", "isotonic"), [(150, False), (3000, True)])
def test_heads_are_calibrated_and_survive_the_store(count, isotonic):
    features, labels = people(count, [0.5, 0.3, 0.2])
    labels[::7] = UNLABELLED
    attribute = trained(Linear(0 * CENTRES, IDEAL.bias), features, labels)
    assert all((curve is not None) == isotonic for curve in attribute.curves)
    fresh, truth = people(4000, [0.5, 0.3, 0.2], seed=1)
    scores = quality(attribute.probabilities(fresh), truth)
    assert scores["accuracy"] > 0.86
    assert scores["calibration_error"] < 0.04
    stored = from_table(to_table({"a": attribute}))["a"]
    np.testing.assert_allclose(
        stored.probabilities(fresh), attribute.probabilities(fresh), atol=1e-3
    )


def test_a_value_with_no_example_keeps_its_prompt():
    attribute = trained(IDEAL, *people(400, [0.5, 0.5, 0]))
    fresh, truth = people(3000, [0.35, 0.35, 0.3], seed=1)
    probabilities = attribute.probabilities(fresh, attribute.mix(fresh))
    assert attribute.trained.tolist() == [True, True, False]
    assert probabilities[truth == 2, 2].mean() > 0.5 > 10 * probabilities[truth < 2, 2].mean()
    assert quality(probabilities, truth)["accuracy"] > 0.8


def test_too_few_labels_train_nothing():
    assert trained(IDEAL, *people(10, [0.5, 0.3, 0.2])).head is None


def test_small_and_cut_off_people_are_told_from_those_to_crop():
    boxes = [(300, 100, 400, 400), (50, 200, 65, 240), (0, 50, 40, 450), (200, 0, 280, 150)]
    rows = [(0, 0, 640, 480, 0), *((*box, 0.99) for box in boxes), (9, 9, 99, 299, 0.5)]
    found = detected_people({7: np.array(rows, np.float32).tobytes()}, DetectorSettings())
    assert found["outcome"].to_list() == ["kept", "too small", "cut off", "cut off"]
    assert found.select(pl.col("^crop_.*$")).row(0) == (289, 93, 411, 274)
