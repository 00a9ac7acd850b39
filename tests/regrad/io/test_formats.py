import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import DescriptorProto

from regrad.io import arrays, pickles, protobuf, text

WORDS = "a é café größe £ € µm °C São œuf “x” ½ ÉTÉ 猫 данные 😀 ±1".split()
FORMS = ["{}", "{}\n", "{}\t0\n", "BMI,{}\n1,2\n", "ID3,{}\n", "1 2 3\n" * 900 + "# {}\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_short_texts_come_out_right(encoding, ending):
    for word in WORDS:
        if word.encode(encoding, "ignore").decode(encoding) == word:
            for clean in (form.format(word) for form in FORMS):
                assert text.decode(clean.replace("\n", ending).encode(encoding), "x") == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_large_file_is_streamed(tmp_path, encoding):
    (path := tmp_path / "a").write_bytes(("|x 1 2 |# café\r\n" * 200_000).encode(encoding))
    with text.open_text(path) as stream:
        assert stream.readline() == "|x 1 2 |# café\n"
        assert stream.buffer.raw.tell() < path.stat().st_size / 2


@pytest.mark.parametrize("read", [text.read_text, text.open_text])
def test_binary_data_is_refused_by_name(tmp_path, read):
    (path := tmp_path / "noise").write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(text.NotText, match="noise is not text"):
        read(path)


def test_a_text_cut_inside_a_character_names_the_line():
    with pytest.raises(text.NotText, match="x, line 2"):
        text.decode("one\ntwo".encode("utf-16")[:-1], "x")


@pytest.mark.parametrize("protocol", range(6))
def test_pickled_data_is_read(protocol):
    data = {"a": np.arange(3.0), "b": [np.float32(2), {1}, b"", b"\xff", 1j, frozenset("x")]}
    np.testing.assert_equal(pickles.load(io.BytesIO(pickle.dumps(data, protocol)), "x"), data)


def test_a_pickle_names_only_what_is_admitted():
    data = pickle.dumps(os.getcwd)
    with pytest.raises(pickles.Refused, match=r"x names .*getcwd"):
        pickles.load(io.BytesIO(data), "x")
    assert pickles.load(io.BytesIO(data), "x", lambda module, name: name) == "getcwd"
    with pytest.raises(ValueError, match="x is not a whole pickle"):
        pickles.load(io.BytesIO(data[:5]), "x")


def test_arrays_of_any_name_come_back(tmp_path):
    named = {"file": np.arange(3), "allow_pickle": np.eye(2), "a/b": np.float32(1)}
    arrays.write_npz(tmp_path / "many", named, compress=True)
    arrays.write_npy(tmp_path / "one", np.eye(2))
    np.testing.assert_equal(arrays.read_npz(tmp_path / "many"), named)
    np.testing.assert_equal(arrays.read_npy(tmp_path / "one", mapped=True), np.eye(2))
    with pytest.raises(ValueError, match="many is an archive"):
        arrays.read_npy(tmp_path / "many")
    with pytest.raises(ValueError, match="one holds one array"):
        arrays.read_npz(tmp_path / "one")


def test_files_without_plain_arrays_are_refused_by_name(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.savez(tmp_path / "cut.npz", a=np.eye(9))
    os.truncate(tmp_path / "cut.npz", 300)
    (tmp_path / "empty").touch()
    (tmp_path / "pickle").write_bytes(pickle.dumps([1]))
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("readme", "text")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name} does not hold plain"):
            arrays.read(path)


@pytest.mark.parametrize(
    ("source", "line", "problem"),
    [
        ('name: "a"\nnmae: "b"\n', 2, "nmae"),
        ("nested_type {\n" * 5000, 100, "too deep"),
        ('\nfield {\nname: "a"\n\n', 3, "Expected"),
    ],
    ids=["misspelt", "deep", "cut"],
)
def test_mistakes_in_protobuf_text_have_a_line(source, line, problem):
    with pytest.raises(protobuf.TextError, match=problem) as caught:
        protobuf.merge_text(source, DescriptorProto())
    assert caught.value.line in (line, line + 1)


def test_a_pickle_cannot_ask_for_an_array_of_any_size():
    with pytest.raises(ValueError, match="not a whole pickle"):
        pickles.load(io.BytesIO(b"cnumpy\nndarray\n(I1000000000\ntR."), "x")
