"""The accelerator's way of decoding and cropping, run on the CPU and compared with Pillow."""

import io

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from geostyle.vision import resizing
from geostyle.vision.decoding import BatchDecoder
from geostyle.vision.images import WHOLE_IMAGE, ImageFile
from geostyle.vision.synthetic import generate_image

# At half contrast, since Pillow clips the filter's overshoot between its two passes.
IMAGES = [
    generate_image(*size, seed=0).point(lambda x: 64 + x // 2) for size in ((97, 61), (40, 130))
]


def encode_image(image, format="JPEG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def crop_files(contents, boxes, use_device_decoder):
    decoder = BatchDecoder("cpu", 2, use_device_decoder)
    photos = decoder.decode([ImageFile(content) for content in contents])
    crops = decoder.crop(list(zip(photos, boxes, strict=True)), (64, 56))
    return photos, dict(zip(crops.keys, crops.pixels.int(), strict=True)), crops.errors


@st.composite
def regions(draw):
    image = draw(st.sampled_from(IMAGES))
    x1, y1 = (draw(st.floats(0, side - 1.5)) for side in image.size)
    x2, y2 = draw(st.floats(x1 + 1, image.width)), draw(st.floats(y1 + 1, image.height))
    return image, (x1, y1, x2, y2)


@given(
    st.lists(regions(), min_size=1, max_size=5),
    st.sampled_from([(8, 8), (48, 32), (7, 90)]),
    st.booleans(),
)
def test_batched_resize_matches_pillow(regions, size, split_into_chunks):
    images = [torch.from_numpy(np.array(image)).permute(2, 0, 1) for image, _ in regions]
    with pytest.MonkeyPatch.context() as patch:
        if split_into_chunks:
            patch.setattr(resizing, "_MAX_CHUNK_PIXELS", 4000)
        actual = resizing.resize_boxes(images, np.array([box for _, box in regions]), size)
    expected = np.stack(
        [image.resize(size, Image.Resampling.BICUBIC, box) for image, box in regions]
    )
    assert abs(actual.numpy().astype(int) - expected).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_device_decoder_applies_orientation_as_pillow_does(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    contents, boxes = [encode_image(IMAGES[0], exif=exif)], [{1: (3, 5, 50, 58)}]
    (photo,), actual, _ = crop_files(contents, boxes, use_device_decoder=True)
    assert photo.pixels is not None
    assert (actual[1] - crop_files(contents, boxes, False)[1][1]).abs().max() <= 2


def test_mixed_batch_gives_each_key_its_own_crop_or_error():
    jpeg = encode_image(IMAGES[0])
    other_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    other_profile = other_profile.replace("sRGB".encode("utf-16-be"), "wide".encode("utf-16-be"))
    contents = [
        encode_image(IMAGES[1], "PNG"),
        jpeg,
        jpeg[: len(jpeg) // 2],
        encode_image(IMAGES[1].convert("CMYK")),
        encode_image(IMAGES[1], icc_profile=other_profile),
    ]
    boxes = [{index: WHOLE_IMAGE} for index in range(len(contents))]
    boxes[1] |= {10: (500, 0, 600, 9), 11: (0, 0, 30, 30)}
    photos, actual, errors = crop_files(contents, boxes, use_device_decoder=True)
    _, expected, expected_errors = crop_files(contents, boxes, use_device_decoder=False)
    assert [photo.pixels is not None for photo in photos] == [False, True, False, False, False]
    assert errors == expected_errors
    assert "truncated" in errors[2]
    assert "outside" in errors[10]
    assert sorted(actual) == [0, 1, 3, 4, 11]
    assert all((actual[key] - expected[key]).abs().max() <= 2 for key in expected)
