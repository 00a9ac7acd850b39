"""What a launcher tells a process about its job. No MPI library is involved."""

import os
import socket
import struct
from collections.abc import Mapping
from typing import NamedTuple


class Place(NamedTuple):
    """`job` is a text that the processes of one job on one machine share, and no others."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    one_machine: bool = True
    job: str = ""


def _number(environment: Mapping[str, str], name: str, default: int | None = None) -> int:
    text = environment.get(name)
    if text is None and default is not None:
        return default
    if text is None or not text.isdecimal():
        found = "is not set" if text is None else f"is {text!r}"
        raise ValueError(f"The environment variable {name} {found}. It must be a whole number.")
    return int(text)


def _starter(environment: Mapping[str, str]) -> str:
    """The process that started the job. MPICH's is known by its socket, also behind a wrapper."""
    try:
        with socket.socket(fileno=os.dup(int(environment["PMI_FD"]))) as line:
            peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return str(struct.unpack("3i", peer)[0] or os.getppid())
    except (KeyError, ValueError, OSError, AttributeError):
        return str(os.getppid())


def find_place(environment: Mapping[str, str] = os.environ) -> Place:
    """This process's place in a job of `regrad launch`, Open MPI, MPICH or Slurm, if in any."""
    # The order matters, because each of these can be started by those that follow it.
    if "REGRAD_WORLD_SIZE" in environment:
        names = "REGRAD_RANK", "REGRAD_WORLD_SIZE", "REGRAD_LOCAL_RANK", "REGRAD_LOCAL_SIZE"
        marks = ["REGRAD_JOB"]
    elif "OMPI_COMM_WORLD_SIZE" in environment:
        prefix = "OMPI_COMM_WORLD_"
        names = prefix + "RANK", prefix + "SIZE", prefix + "LOCAL_RANK", prefix + "LOCAL_SIZE"
        marks = ["OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR"]
    elif "SLURM_STEP_NUM_TASKS" in environment and "MPI_LOCALNRANKS" not in environment:
        # Only srun sets the step's variables: a batch script itself is one process.
        names = "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""
        marks = ["SLURM_JOB_ID", "SLURM_STEP_ID"]
    elif "PMI_SIZE" in environment:
        names = "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"
        marks = ["PMI_KVS"]
    else:
        return Place()
    rank, size = _number(environment, names[0]), _number(environment, names[1])
    if rank >= size:
        raise ValueError(f"{names[0]} is {rank}, and must be less than {names[1]}, {size}.")
    one_machine = (
        _number(environment, names[3], size) == size
        if names[3]
        else _number(environment, "SLURM_STEP_NUM_NODES", 1) == 1
    )
    job = " ".join(environment[name] for name in marks if name in environment)
    local_rank = _number(environment, names[2], rank)
    return Place(rank, size, local_rank, one_machine, job or _starter(environment))
