"""Damaged data gives data or an error that names a file, and oversized data is refused."""

import base64
import random
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cntk import io
from cntk.io import _cbf, _ctf, _ctf_blocks, _images

ROUNDS = 80
PIECES = [
    *(bytes([x]) for x in b'\0\xff\n\r\t |:#.-e09"[],=@\\'),
    *(b"9" * n for n in (9, 20, 5000)),
    b"\xff\xff\xff\x7f",
    b"\xff" * 8,
    "²".encode(),
]


def cbf(steps=2, entries=2, size=3):
    dense = struct.pack("<I4f", steps, 1, 2, 3, 4)
    sparse = struct.pack("<Ii2f2i2i", 2, entries, 1, 1, 2, 0, 1, 1)
    body = b"nib_ktnc" + struct.pack("<II", 1, 2) + dense + sparse
    streams = struct.pack("<BI1sBIBI1sBI", 0, 1, b"x", 0, 2, 1, 1, b"y", 0, size)
    header = b"nib_ktnc" + struct.pack("<II", 1, 2) + streams + struct.pack("<qII", 12, 1, 2)
    return body + header + struct.pack("<q", len(body))


def write_sound_files():
    Image.new("RGB", (2, 2), (9, 8, 7)).save("a.png")
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("a.png")
    files = {
        "a.ctf": b"0 |x 1 -2.5e3 |y 1:1 2:.5 |# note\n|x 3 4\n1 |x 5 6.5 |y 2:1\n",
        "a.cbf": cbf(),
        "a.htk": struct.pack(">iihh6f", 3, 100000, 8, 9, *range(6)),
        "a.scp": b"one.mfc=a.htk[0,1]\ntwo.mfc=a.htk[2,2]\n",
        "a.mlf": b'#!MLF!#\n"*/one.lab"\n0 100000 a\n100000 100000 a\n100000 200000 b\n.\n'
        b'"two.lab"\n0 1 b\n.\n',
        "a.list": b"a\nb\n",
        "a.map": b"a.png\t1\na.zip@/a.png\t0\n",
        "a.b64": b"1\t" + base64.b64encode(Path("a.png").read_bytes()) + b"\n",
    }
    for name, data in files.items():
        Path(name).write_bytes(data)


def deserializers(name):
    if name == "a.ctf":
        streams = {"x": io.StreamDef("x", 2), "y": io.StreamDef("y", 3, True)}
        text = io.CTFDeserializer(name, streams)
        text["padShortRows"] = True
        return text
    if name == "a.cbf":
        return io.CBFDeserializer(name)
    if name in ("a.map", "a.zip", "a.b64"):
        streams = {"x": io.StreamDef("image"), "y": io.StreamDef("label", 2)}
        if name == "a.b64":
            return io.Base64ImageDeserializer(name, streams)
        return io.ImageDeserializer("a.map", streams)
    return [
        io.HTKFeatureDeserializer({"x": io.StreamDef(shape=2, scp="a.scp")}),
        io.HTKMLFDeserializer("a.list", {"y": io.StreamDef(shape=2, mlf="a.mlf")}),
    ]


def read(name, **options):
    source = io.MinibatchSource(deserializers(name), randomize=False, max_sweeps=1, **options)
    found = []
    while batch := source.next_minibatch(99):
        found += [x.data for x in batch.values()]
    return found


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([*PIECES, b"", rng.randbytes(1), data[rng.randrange(at + 1) : at]])
        gone = rng.choice([0, 1, len(piece), len(piece), len(piece), rng.randrange(30)])
        data = data[:at] + piece + data[at + gone :]
    return data


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["a.ctf", "a.cbf", "a.htk", "a.scp", "a.mlf", "a.list", "a.map", "a.zip", "a.b64"]
)
def test_a_damaged_file_is_read_or_clearly_refused(name):
    write_sound_files()
    sound, rng, refusals = Path(name).read_bytes(), random.Random(name), []
    assert len(read(name)) == 2
    for _ in range(ROUNDS):
        Path(name).write_bytes(damaged(sound, rng))
        try:
            for value in read(name):
                if value.is_sparse:
                    value.data._array.check_format()
        except RuntimeError as error:
            refusals.append(str(error))
    vague = [x for x in refusals if not any(w in x for w in ("a.", "no file", "no usable"))]
    assert refusals and not vague


@pytest.mark.parametrize("name", ["a.scp", "a.mlf", "a.list", "a.map", "a.b64"])
@pytest.mark.parametrize(
    "encoding, end",
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("ascii", "\r"), ("ascii", " \n\n")],
)
def test_an_untidy_list_reads_like_the_clean_one(name, encoding, end):
    write_sound_files()
    clean = read(name)
    Path(name).write_bytes(end.join(Path(name).read_text().splitlines()).encode(encoding))
    for found, expected in zip(read(name), clean, strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.cbf", "a.htk", "a.scp", "a.mlf", "a.map", "a.zip", "a.b64"])
def test_a_file_that_is_cut_within_its_last_entry_is_refused(name):
    write_sound_files()
    sound = Path(name).read_bytes().removesuffix(b"\n")
    for lost in range(1, 14):
        Path(name).write_bytes(sound[:-lost])
        with pytest.raises(RuntimeError, match=r"a\.\w+"):
            read(name)


@pytest.mark.parametrize(
    "name, data, message",
    [
        ("a.list", b"a\nb\na\n", "line 3: the label 'a' is listed twice"),
        ("a.scp", b"one.1=a.htk[0,1]\none.2=a.htk[2,2]\n", "line 2: an earlier utterance"),
        ("a.htk", struct.pack(">iihh6f", 3, 625, 8, 10, *range(6)), "holds discrete data"),
        ("a.mlf", b'"one.lab"\n0 1 a\n.\n"two.lab"\n0 1 b\n.\n', "2 frames, and 'y' has only 1"),
        ("a.map", bytes(range(256)), "a.map is not text"),
        ("a.list", b"\n", "a.list lists no labels"),
    ],
    ids=range(6),
)
def test_a_doubtful_entry_is_refused(name, data, message):
    write_sound_files()
    Path(name).write_bytes(data)
    with pytest.raises(RuntimeError, match=message):
        read(name, frame_mode=True)


@pytest.mark.parametrize(
    "name, fault",
    [
        ("a.map", b"lost.png\t0\n"),
        ("a.map", b"a.png\t7\n"),
        ("a.b64", b"0\tAAAA\n"),
        ("a.scp", b"three=a.htk[2,1]\n"),
        ("a.scp", b"three=a.htk[2,9]\n"),
    ],
)
def test_max_errors_skips_faulty_entries(name, fault):
    write_sound_files()
    clean, sound = read(name), Path(name).read_bytes()
    for data in (fault + sound, sound + fault):
        Path(name).write_bytes(data)
        with pytest.raises(RuntimeError, match="max_errors"):
            read(name)
        with pytest.warns(UserWarning, match="is skipped"):
            found = read(name, max_errors=1)
        for left, right in zip(found, clean, strict=True):
            np.testing.assert_array_equal(left, right)


def test_a_segment_under_half_a_frame_is_still_a_time():
    write_sound_files()
    Path("a.mlf").write_text('"one.lab"\n0 100000 a\n100000 130000 a\n130000 200000 b\n.\n')
    with pytest.warns(UserWarning, match="such as 'two', are missing"):
        assert np.array(read("a.mlf")[1]).tolist() == [[[1, 0], [0, 1]]]


def test_a_map_file_may_quote_its_cells_and_write_labels_as_floats():
    write_sound_files()
    Path("a.map").write_text('"a.png"\t"1"\na.png\t\t0.0\t\na.png\t1.000e+00\n')
    assert np.array(read("a.map")[1]).argmax(-1).ravel().tolist() == [1, 0, 1]
    Path("a.map").write_text("a.png\t0.5\n")
    with pytest.raises(RuntimeError, match=r"line 1: .* whole number"):
        read("a.map")


def test_labels_become_one_row_for_each_frame():
    write_sound_files()
    assert np.array(read("a.mlf")[1]).tolist() == [[[1, 0], [0, 1]], [[0, 1], [0, 0]]]


@pytest.mark.parametrize(
    "name, data, message",
    [
        ("a.mlf", b'"one.lab"\n0 999999999999900000 a\n.', "line 2: the utterance has over"),
        ("a.map", b"x" * 70000, "line 1: the line is over"),
        ("a.ctf", b"|x 1 " + b"9" * 70000 + b" |y\n", "line 1: .* not a finite number"),
        ("a.cbf", cbf(steps=2**32 - 1), "claims to hold"),
        ("a.cbf", cbf(size=2**32 - 1), "samples of"),
        ("a.htk", struct.pack(">iihh", 2**31 - 1, 1, 32764, 9), "cut short"),
    ],
    ids=range(6),
)
def test_a_small_file_cannot_claim_much_memory(name, data, message):
    write_sound_files()
    Path(name).write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(RuntimeError, match=message):
            read(name)
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "module, limit, name, data, message",
    [
        (_ctf, "MAX_SEQUENCE_BYTES", "a.ctf", b"0 |x 1 2 |y\n" * 120000, "a sequence takes over"),
        (
            _ctf_blocks,
            "MAX_PADDING",
            "a.ctf",
            b"|x 1 |y\n" * 30,
            "the short rows so far lack over 20",
        ),
        (_cbf, "MAX_HEADER_BYTES", "a.cbf", cbf(), "the header is over"),
        (_cbf, "MAX_CHUNK_BYTES", "a.cbf", cbf(), "a chunk of over"),
        (_images, "MAX_IMAGE_BYTES", "a.map", b"a.zip@/a.png\t0\n", "line 1: .* it is over"),
    ],
    ids=range(5),
)
def test_a_limit_is_kept(monkeypatch, module, limit, name, data, message):
    write_sound_files()
    Path(name).write_bytes(data)
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(RuntimeError, match=message):
        read(name)
