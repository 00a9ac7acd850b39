import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from regrad.io import images

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)


def saved(pixels, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["png", "bmp", "tiff", "ppm"])
def test_colours_come_as_blue_green_red(kind):
    np.testing.assert_array_equal(images.decode(saved(RGB, kind)), RGB[..., ::-1])
    grey = images.decode(saved(RGB, kind), grey=True)
    np.testing.assert_allclose(grey, RGB @ [[0.299], [0.587], [0.114]], atol=1)


@pytest.mark.parametrize("kind", ["png", "tiff", "ppm"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_keep_their_greys_apart(kind, grey):
    found = images.decode(saved(np.uint16([[0, 16384], [32768, 65535]]), kind), grey)
    assert found.reshape(4, -1).T.tolist() == [[0, 64, 128, 255]] * (1 if grey else 3)


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(kind, orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    data = saved(RGB, kind, exif=tags)
    upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    np.testing.assert_allclose(images.decode(data), upright[..., ::-1], atol=2)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "known format"),
        (saved(RGB, "jpeg")[:-30], "JPEG file is cut short"),
        (saved(RGB, "png")[:-30], "PNG file is cut short"),
        (saved(RGB[..., 0].astype(np.float32), "tiff"), "32 bits"),
        (saved(RGB, "bmp").replace(struct.pack("<ii", 10, 6), b"\0\x70\0\0" * 2), "exceeds limit"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        images.decode(data)


def test_resizing_keeps_a_single_channel():
    np.testing.assert_array_equal(images.resize(RGB[..., :1], 5, 3, "nearest"), RGB[::2, ::2, :1])
