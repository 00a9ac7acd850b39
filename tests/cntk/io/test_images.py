import base64
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cntk import io
from cntk.io import transforms

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
BGR = RGB[..., ::-1].transpose(2, 0, 1)


@pytest.fixture(autouse=True)
def _picture(_in_an_empty_folder):
    Image.fromarray(RGB).save("a.png")


def read(steps=(), line="a.png\t2", deserializer=io.ImageDeserializer, count=1):
    Path("map.txt").write_text(line + "\n")
    streams = io.StreamDefs(
        x=io.StreamDef("image", transforms=list(steps)), y=io.StreamDef("label", 3)
    )
    source = io.MinibatchSource(deserializer("map.txt", streams), randomize=False)
    batch = source.next_minibatch(count)
    assert batch[source["y"]].asarray().reshape(-1, 3).tolist() == [[0, 0, 1]] * count
    return batch[source["x"]].asarray()[:, 0]


def test_files_archives_and_base64_give_blue_green_red_planes():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write("a.png", "inner/a.png")
    encoded = base64.b64encode(Path("a.png").read_bytes()).decode()
    np.testing.assert_array_equal(read()[0], BGR)
    np.testing.assert_array_equal(read(line="all.zip@/inner/a.png\t2")[0], BGR)
    np.testing.assert_array_equal(read((), f"2\t{encoded}", io.Base64ImageDeserializer)[0], BGR)


def test_the_centre_crop_is_the_middle_square():
    np.testing.assert_array_equal(read([transforms.crop("center")])[0], BGR[:, :, 2:8])


def test_ten_views_are_the_corners_and_the_middle_and_their_mirror_images():
    views = read([transforms.crop("multiview10", crop_size=4)], count=10)
    corners = [(0, 0), (0, 6), (2, 0), (2, 6), (1, 3)]
    expected = np.array([BGR[:, y : y + 4, x : x + 4] for y, x in corners])
    np.testing.assert_array_equal(views, np.concatenate([expected, expected[..., ::-1]]))


def test_random_crops_differ_between_sweeps():
    views = read([transforms.crop("randomside", side_ratio=0.5)], count=12)
    assert views.shape == (12, 3, 3, 3) and len(np.unique(views, axis=0)) > 4


def test_enlarging_agrees_with_pillow():
    expected = np.asarray(Image.fromarray(RGB).resize((20, 12), Image.Resampling.BILINEAR))
    found = read([transforms.scale(20, 12, 3)])[0]
    np.testing.assert_allclose(found, expected[..., ::-1].transpose(2, 0, 1), atol=1)


def test_padding_keeps_the_proportions():
    found = read([transforms.scale(10, 10, 3, scale_mode="pad", pad_value=114)])[0]
    padded = np.pad(BGR, ((0, 0), (2, 2), (0, 0)), constant_values=114)
    np.testing.assert_array_equal(found, padded)


def test_the_mean_image_is_subtracted():
    values = " ".join(map(str, RGB[..., ::-1].ravel() - 1.0))
    Path("mean.xml").write_text(
        "<opencv_storage><Channel>3</Channel><Row>6</Row><Col>10</Col>"
        f"<MeanImg><data>{values}</data></MeanImg></opencv_storage>"
    )
    assert np.all(read([transforms.mean("mean.xml")]) == 1)


def test_colour_jitter_stays_within_its_radius():
    shifts = np.median(read([transforms.color(brightness_radius=0.1)], count=8) - BGR, (1, 2, 3))
    assert 0 < np.abs(shifts).max() <= 0.1 * RGB.mean()


def test_a_missing_image_is_reported_with_its_line():
    with pytest.raises(RuntimeError, match=r"map\.txt, line 1: cannot read the image"):
        read(line="b.png\t2")
