"""Paths as users of Windows have them: with spaces, a drive, backslashes and other scripts."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cntk as C
from regrad.io import text

SCRIPT = """\
# coding: utf-8
import os, sys
import cntk as C
folder = os.path.dirname(os.path.abspath(__file__))
model = C.reduce_mean(C.input_variable((3, 2, 2), name="image"), name="shade")
model.save(os.path.join(folder, sys.argv[1]))
print "saved", 7 / 2
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "My données 数据 [1]" / "кошки и псы").mkdir(parents=True)
    for shade in (1, 2):
        Image.new("RGB", (2, 2), (shade,) * 3).save(folder / f"кот {shade}.png")
    return folder


def shades(listing):
    streams = C.io.StreamDefs(x=C.io.StreamDef("image"), y=C.io.StreamDef("label", 1))
    source = C.io.MinibatchSource(C.io.ImageDeserializer(listing, streams), randomize=False)
    return source.next_minibatch(2)[source["x"]].asarray().reshape(2, -1).mean(1).tolist()


def test_the_commands_take_such_paths(regrad, folder):
    (script := folder / "обучение 1.py").write_text(SCRIPT, newline="\r\n")
    run = [sys.executable, "-m", "regrad_cli", "run", script, "模型 1.model"]
    assert subprocess.check_output(run).split() == [b"saved", b"3"]
    assert "обучение 1.py:7" in regrad("check", folder).out
    model, out = folder / "模型 1.model", folder / "结果 1.npy"
    assert regrad("convert", model, model.with_suffix(".onnx")).status == 0
    assert regrad("predict", model.with_suffix(".onnx"), folder, "--out", out).status == 0
    assert np.load(out).ravel().tolist() == [1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_map_file_names_images_by_such_paths(folder, encoding):
    lines = f"{folder / 'кот 1.png'}\t0\n...\\кошки и псы\\кот 2.png\t0\n"
    (listing := folder.with_name("список 1.txt")).write_text(lines, encoding, newline="\r\n")
    assert shades(listing) == [1, 2]


@pytest.mark.parametrize(
    ("page", "name"), [("cp1251", "кошка"), ("cp932", "表の猫"), ("cp936", "猫的照片")]
)
def test_a_map_file_may_be_in_the_code_page_of_the_machine(folder, monkeypatch, page, name):
    for shade in (1, 2):
        os.rename(folder / f"кот {shade}.png", f"{name}{shade}.png")
    Path("map.txt").write_text(f"{name}1.png\t0\n.\\{name}2.png\t0\n", page)
    with pytest.raises(RuntimeError, match="as UTF-8"):
        shades("map.txt")
    monkeypatch.setattr(text, "CODE_PAGE", page)
    assert shades("map.txt") == [1, 2]


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere the shell expands patterns")
def test_stars_are_expanded_and_brackets_are_not(regrad):
    C.negate(C.input_variable(1)).save("m.model")
    np.save("a[1].npy", [[1.0]])
    np.save("a1.npy", [[2.0]])
    for name, expected in [("a[1].npy", -1), ("a[*.npy", -1), ("a?.npy", -2)]:
        assert regrad("predict", "m.model", name, "--out", "out.npy").status == 0
        assert np.load("out.npy").item() == expected
