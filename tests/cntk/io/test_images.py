import base64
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


def read(steps=(), line="a.png\t2", deserializer=io.ImageDeserializer, count=1, **settings):
    Path("map.txt").write_text(line + "\n")
    streams = io.StreamDefs(
        x=io.StreamDef("image", transforms=list(steps)), y=io.StreamDef("label", 3)
    )
    reader = deserializer("map.txt", streams)
    for key, value in settings.items():
        reader[key] = value
    source = io.MinibatchSource(reader, randomize=False)
    batch = source.next_minibatch(count)
    assert batch[source["y"]].asarray().reshape(-1, 3).tolist() == [[0, 0, 1]] * count
    return batch[source["x"]].asarray()[:, 0]


def test_one_channel_is_true_grey_with_a_warning_about_old_models():
    with pytest.warns(UserWarning, match="needs training again"):
        grey = read([transforms.scale(10, 6, 1)])[0]
    np.testing.assert_allclose(grey[0], RGB @ [0.299, 0.587, 0.114], atol=1)
    np.testing.assert_array_equal(read(grayscale=True)[0], grey)
    np.testing.assert_array_equal(read([transforms.scale(10, 6, 3)], grayscale=1)[0], [*grey] * 3)


def test_a_jpeg_file_may_lack_its_end_but_not_its_half():
    Image.fromarray(np.tile(RGB, (20, 3, 1))).save("a.jpg")
    data = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(data[:-20])
    with pytest.warns(UserWarning, match="line 1: the JPEG file's end is missing"):
        assert read(line="a.jpg\t2").shape == (1, 3, 120, 30)
    with pytest.raises(RuntimeError, match=r"line 1: .* cut short"):
        read((), f"2\t{base64.b64encode(data[:-20]).decode()}", io.Base64ImageDeserializer)
    Path("a.jpg").write_bytes(data[: len(data) // 2])
    with pytest.raises(RuntimeError, match=r"line 1: .* cut short"):
        read(line="a.jpg\t2")


def test_images_of_two_sizes_need_scaling():
    Image.fromarray(RGB[:3]).save("b.png")
    with pytest.raises(RuntimeError, match=r"line 2: .* Add transforms.scale"):
        read(line="a.png\t2\nb.png\t2", count=2)


def test_threads_keep_the_order_and_the_random_choices():
    for i in range(3):
        Image.fromarray(np.tile(RGB + np.uint8(i), (15, 9, 1))).save(f"{i}.bmp")
    Path("map.txt").write_text("".join(f"{i}.bmp\t0\n" for i in range(3)))
    steps = [transforms.crop("randomside", crop_size=4)]
    reader = io.ImageDeserializer("map.txt", {"x": io.StreamDef("image", transforms=steps)})
    sources = [io.MinibatchSource(reader, multithreaded_deserializer=x) for x in (True, False)]
    np.testing.assert_array_equal(*(x.next_minibatch(9)[x["x"]].asarray() for x in sources))


def test_an_image_and_its_mask_are_cropped_alike_whatever_the_order_of_their_lists():
    Path("x.txt").write_text("p\ta.png\t0\nq\ta.png\t0\n")
    Path("y.txt").write_text("q\ta.png\t0\np\ta.png\t0\n")
    stream = io.StreamDef("image", transforms=[transforms.crop("randomside", crop_size=3)])
    source = io.MinibatchSource([io.ImageDeserializer(f"{x}.txt", {x: stream}) for x in "xy"])
    np.testing.assert_array_equal(*(x.asarray() for x in source.next_minibatch(6).values()))


def test_settings_without_an_effect_do_not_pass_in_silence():
    with pytest.warns(UserWarning, match="ratios have no effect"):
        transforms.crop(crop_size=4, side_ratio=0.5)
    with pytest.warns(UserWarning, match="low end"):
        transforms.crop(side_ratio=(0.5, 0.9))
    with pytest.warns(UserWarning, match="multiViewCrop"):
        read([transforms.crop("multiview10", crop_size=4)])
    with pytest.raises(ValueError, match="not both"):
        read([transforms.crop(side_ratio=0.5, area_ratio=0.5)])
    with pytest.raises(ValueError, match="'greyscale' cannot be assigned"):
        read(greyscale=True)


def test_random_crops_differ_between_sweeps():
    views = read([transforms.crop("randomside", side_ratio=0.5)], count=12)
    assert views.shape == (12, 3, 3, 3) and len(np.unique(views, axis=0)) > 4


def test_padding_keeps_the_proportions():
    found = read([transforms.scale(10, 10, 3, scale_mode="pad", pad_value=114)])[0]
    padded = np.pad(BGR, ((0, 0), (2, 2), (0, 0)), constant_values=114)
    np.testing.assert_array_equal(found, padded)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_mean_image_is_subtracted_after_the_colours_change(encoding):
    values = " ".join(map(str, RGB[..., ::-1].ravel() + 1.0))
    Path("mean.xml").write_text(
        '\n<?xml version="1.0"?><opencv_storage><Channel>3</Channel><Row>6</Row><Col>10</Col>'
        f"<MeanImg><data>{values}</data></MeanImg></opencv_storage>",
        encoding,
    )
    mean, colour = transforms.mean("mean.xml"), transforms.color(0.1)
    assert np.all(read([mean]) == -1)
    np.testing.assert_array_equal(read([mean, colour]), read([colour]) - BGR - 1)
    with pytest.raises(RuntimeError, match="leave mean"):
        read([transforms.scale(4, 4, 3), mean])


def test_a_missing_image_is_reported_with_its_line():
    with pytest.raises(RuntimeError, match=r"map\.txt, line 1: cannot read the image"):
        read(line="b.png\t2")
