import json
from pathlib import Path

import pytest

from regrad import machine
from regrad_cli import launch

REPORT = """
import json, os, sys
from regrad import machine
place = [os.environ["REGRAD_" + name] for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")]
json.dump([place, sys.argv[1:], machine.cores()], open("rank" + place[0], "w"))
"""


def test_each_worker_gets_its_rank_its_cores_and_the_arguments(regrad):
    Path("train.py").write_text(REPORT)
    machines = "--machines", 2, "--machine", 1, "--coordinator", "127.0.0.1:7500"
    assert regrad("launch", "-n", 2, *machines, "train.py", "-n", 5, "--help", "*").status == 0
    first, second = (json.loads(Path(f"rank{rank}").read_text()) for rank in (2, 3))
    assert (first[0], second[0]) == (["2", "4", "0"], ["3", "4", "1"])
    assert first[1] == second[1] == ["-n", "5", "--help", "*"]
    if machine.CAN_CHOOSE_CORES and len(machine.cores()) > 1:
        assert set(first[2]).isdisjoint(second[2])


def test_a_failed_worker_stops_the_others(regrad, monkeypatch):
    monkeypatch.setattr(launch, "_GRACE", 0.2)
    script = "import os, time\ntime.sleep(600) if os.environ['REGRAD_RANK'] == '0' else exit(3)"
    Path("train.py").write_text(script)
    status, _, err = regrad("launch", "-n", 2, "train.py")
    assert (status, err) == (
        3,
        "regrad: rank 1 has ended with exit status 3.\nregrad: stopping rank 0.\n",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["python", "train.py"], "There is no script 'python'"),
        (["--machines", 2, "train.py"], "need --coordinator"),
        (["--machine", 1, "train.py"], "must be less than --machines"),
    ],
)
def test_a_mistake_is_a_message(regrad, arguments, message):
    Path("train.py").touch()
    status, _, err = regrad("launch", "-n", 2, *arguments)
    assert (status, message in err) == (1, True)
