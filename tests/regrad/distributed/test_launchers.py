import socket
import sys

import pytest

from regrad.distributed.connection import connect
from regrad.runtime.launchers import Place, find_place

OPEN_MPI = {
    f"OMPI_COMM_WORLD_{name}": value
    for name, value in {"RANK": "3", "SIZE": "4", "LOCAL_RANK": "1", "LOCAL_SIZE": "2"}.items()
}
MPICH = {"PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALRANKID": "1", "MPI_LOCALNRANKS": "2"}
BATCH = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "2", "SLURM_NTASKS": "8", "SLURM_LOCALID": "0"}
SRUN = BATCH | {"SLURM_STEP_NUM_TASKS": "8", "SLURM_STEP_NUM_NODES": "4", "SLURM_STEP_ID": "0"}


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, (0, 1, 0, True)),
        (BATCH, (0, 1, 0, True)),
        (SRUN, (2, 8, 0, False)),
        (SRUN | {"PMI_RANK": "2", "PMI_SIZE": "8"}, (2, 8, 0, False)),
        (SRUN | OPEN_MPI, (3, 4, 1, False)),
        (SRUN | MPICH, (1, 2, 1, True)),
    ],
)
def test_the_innermost_launcher_tells_the_place(environment, expected):
    assert find_place(environment)[:4] == expected


def test_two_steps_of_a_slurm_job_are_different_jobs():
    assert find_place(SRUN).job != find_place(SRUN | {"SLURM_STEP_ID": "1"}).job


@pytest.mark.parametrize(("rank", "message"), [("one", "whole number"), ("2", "less than")])
def test_a_bad_rank_is_refused(rank, message):
    with pytest.raises(ValueError, match=f"PMI_RANK.*{message}"):
        find_place(MPICH | {"PMI_RANK": rank})


@pytest.mark.parametrize(
    ("coordinator", "message"),
    [
        ("", "Set REGRAD_COORDINATOR=HOST:PORT"),
        ("7500", "Write it as HOST:PORT"),
        ("127.0.0.1:7500", "the other machines reach"),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="XLA has no collectives for Windows")
def test_several_machines_need_a_coordinator_that_they_can_reach(coordinator, message, monkeypatch):
    monkeypatch.setenv("REGRAD_COORDINATOR", coordinator)
    with pytest.raises(ValueError, match=message):
        connect(Place(0, 2, 0, one_machine=False))


@pytest.mark.parametrize(("rank", "message"), [(0, "cannot listen"), (1, "did not appear")])
def test_a_port_that_is_taken_or_silent_is_an_error(rank, message, monkeypatch):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        monkeypatch.setenv("REGRAD_COORDINATOR", f"127.0.0.1:{taken.getsockname()[1]}")
        monkeypatch.setenv("REGRAD_START_TIMEOUT", "0")
        with pytest.raises(OSError, match=message):
            connect(Place(rank, 2))
