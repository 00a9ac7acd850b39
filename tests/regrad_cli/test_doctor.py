import json
import sys
from pathlib import Path

import jax


def test_it_shows_versions_devices_and_the_cache(regrad):
    status, out, _ = regrad("doctor")
    assert status == 0
    for expected in (f"jax {jax.__version__}", "CPU: ", "(default)", "programs", "Problems  none"):
        assert expected in out


def test_it_finds_rival_packages_and_shadowing_files(regrad, monkeypatch, tmp_path):
    record = Path("cntk_gpu-2.7.dist-info")
    record.mkdir()
    (record / "METADATA").write_text("Name: cntk-gpu\nVersion: 2.7\n")
    (record / "top_level.txt").write_text("cntk\n")
    Path("deepnet.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "deepnet", raising=False)
    status, out, _ = regrad("doctor", "--json")
    rival, shadow = json.loads(out)["problems"]
    assert status == 1
    assert "pip uninstall cntk-gpu" in rival
    assert str(tmp_path / "deepnet.py") in shadow
