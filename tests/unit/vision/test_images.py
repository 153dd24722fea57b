import numpy as np
import pytest
from PIL import Image

from geostyle.demo.photos import drawn_person
from geostyle.vision import images
from geostyle.vision.images import WHOLE_IMAGE, ImageFile, InvalidImageError


def pixels(path, box=WHOLE_IMAGE, side=32):
    return ImageFile(path.read_bytes()).crop(box, (side, side)).astype(int)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp", ".heic"])
@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_a_box_refers_to_the_upright_full_sized_image(tmp_path, suffix, orientation, turn):
    upright = Image.new("RGB", (1200, 800), "blue")
    upright.paste("red", (700, 0, 1200, 400))
    exif = Image.Exif()
    exif[0x0112] = orientation
    images._configure_pillow()
    upright.rotate(turn, expand=True).save(path := tmp_path / f"a{suffix}", exif=exif.tobytes())
    assert abs(pixels(path, (740, 30, 1160, 370)) - [255, 0, 0]).max() < 12
    assert abs(pixels(path, (740, 430, 1160, 770)) - [0, 0, 255]).max() < 12


@pytest.mark.parametrize(
    ("image", "name", "colour"),
    [
        (Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "a.png", (255, 255, 255)),
        (Image.new("I;16", (9, 9), 0x8000), "a.png", (128, 128, 128)),
        (Image.new("CMYK", (9, 9), (0, 255, 255, 0)), "a.jpg", (255, 0, 0)),
    ],
)
def test_colours_are_eight_bit_rgb_on_white(tmp_path, image, name, colour):
    image.save(tmp_path / name)
    assert abs(pixels(tmp_path / name) - colour).max() < 4


def test_real_camera_files_decode_upright(real_data):
    decoded = {path.name: pixels(path) for path in (real_data / "camera").iterdir()}
    assert all(each.std() > 1 for each in decoded.values())
    for turned in ("landscape_3.jpg", "landscape_6.jpg"):
        assert abs(decoded[turned] - decoded["landscape_1.jpg"]).mean() < 12


def test_bad_files_and_boxes_say_why(tmp_path, monkeypatch):
    drawn_person(np.random.default_rng(0)).save(whole := tmp_path / "a.jpg")
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[:1500])
    (tmp_path / "text.jpg").write_text("hello")
    for name, reason in (("cut.jpg", "truncated"), ("text.jpg", "not an image")):
        with pytest.raises(InvalidImageError, match=reason):
            pixels(tmp_path / name)
    with pytest.raises(InvalidImageError, match="outside the 160×240 image"):
        pixels(whole, (500, 0, 600, 90))
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(InvalidImageError, match="too large"):
        pixels(whole)


def test_mistyped_exif_tag_does_not_prevent_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x011A] = 6, 72.0
    rational_entry = b"\x01\x1a\x00\x05"
    content = exif.tobytes()
    assert rational_entry in content
    content = content.replace(rational_entry, b"\x01\x1a\x00\x02")  # XResolution as text
    Image.new("RGB", (60, 40)).save(tmp_path / "a.jpg", exif=content)
    file = ImageFile((tmp_path / "a.jpg").read_bytes())
    assert file.decode([WHOLE_IMAGE], (60, 60)).size == (40, 60)


def test_decoding_is_reused_unless_a_crop_needs_more_resolution(tmp_path):
    Image.new("RGB", (1600, 1200)).save(tmp_path / "a.jpg")
    file = ImageFile((tmp_path / "a.jpg").read_bytes())
    reduced = file.decode([WHOLE_IMAGE], (400, 300))
    assert reduced.size == (400, 300)
    assert file.decode([(0, 0, 900, 900)], (224, 224)) is reduced
    assert file.decode([(0, 0, 300, 300)], (224, 224)).size == (1600, 1200)
