"""`regrad launch`: one script as several workers, for those who have neither MPI nor Slurm."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
from typer import Argument, Option

from regrad.machine import CAN_CHOOSE_CORES, cores, keep_to
from regrad_cli.terminal import note

_GRACE = 10  # seconds in which the others can stop by themselves, and say why

Worker = subprocess.Popen[bytes]


def launch(
    command: Annotated[
        list[str], Argument(metavar="SCRIPT [ARGS]...", help="A Python script and its arguments.")
    ],
    workers: Annotated[int, Option("--workers", "-n", min=1, help="Processes on this machine.")],
    machines: Annotated[int, Option(min=1, help="Machines that each run this command.")] = 1,
    machine: Annotated[int, Option(min=0, help="Which of them this is, from 0.")] = 0,
    coordinator: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT",
            envvar="REGRAD_COORDINATOR",
            help="An address of machine 0. The traffic is not authenticated or encrypted.",
        ),
    ] = None,
    bind: Annotated[bool, Option(help="Give each worker its own share of the cores.")] = True,
    old: Annotated[bool, Option("--run", help="Start each worker with regrad run.")] = False,
) -> None:
    """Run a distributed training script as several workers, as mpiexec does.

    \b
    Examples:
      regrad launch -n 2 train.py --epochs 10
      regrad launch -n 4 --machines 2 --machine 0 --coordinator 10.0.0.1:7500 train.py

    If a worker fails, the others are stopped, and its exit status is returned.
    """
    if not os.path.exists(command[0]):
        raise FileNotFoundError(
            f"There is no script {command[0]!r}. Write: regrad launch -n 2 train.py [its arguments]"
        )
    if machine >= machines:
        raise ValueError(f"--machine is {machine}, and must be less than --machines, {machines}.")
    if machines > 1 and not coordinator:
        raise ValueError("Several machines need --coordinator HOST:PORT, an address of machine 0.")
    if old:
        command = ["-m", "regrad_cli", "run", *command]
    common = {
        **os.environ,
        "REGRAD_WORLD_SIZE": str(workers * machines),
        "REGRAD_LOCAL_SIZE": str(workers),
        "REGRAD_JOB": secrets.token_hex(16),
        "REGRAD_COORDINATOR": coordinator or "",
    }
    running: dict[int, Worker] = {}
    before = signal.signal(signal.SIGTERM, _terminated)
    try:
        for local, share in enumerate(_shares(workers) if bind else [None] * workers):
            rank = machine * workers + local
            place = {"REGRAD_RANK": str(rank), "REGRAD_LOCAL_RANK": str(local)}
            running[rank] = _start(command, common | place, share, reads=rank == 0)
        status = _watch(running)
    except KeyboardInterrupt:
        _wait(list(running.values()))  # Ctrl-C has reached them too, and they may be saving
        raise
    finally:
        _stop(list(running.values()))
        signal.signal(signal.SIGTERM, before)
    if status:
        raise typer.Exit(status)


def _terminated(number: int, frame: Any) -> None:
    raise SystemExit(128 + number)


def _shares(workers: int) -> Sequence[list[int] | None]:
    """Equal shares, because every step waits for the slowest. XLA starts a thread for each core."""
    every = cores() if CAN_CHOOSE_CORES else []
    each = len(every) // workers
    return [every[index * each : (index + 1) * each] or None for index in range(workers)]


def _start(
    command: list[str], environment: Mapping[str, str], share: list[int] | None, reads: bool
) -> Worker:
    allowed = cores()
    try:
        if share:
            keep_to(share)  # for the worker to inherit
        stdin = None if reads else subprocess.DEVNULL
        return subprocess.Popen([sys.executable, *command], env=environment, stdin=stdin)
    finally:
        if share:
            keep_to(allowed)


def _watch(workers: Mapping[int, Worker]) -> int:
    """Wait for all to end, or for a while after one has failed. Returns the first bad status."""
    running, status, deadline = dict(workers), 0, float("inf")
    while running and time.monotonic() < deadline:
        time.sleep(0.05)
        ended = {rank: x.returncode for rank, x in running.items() if x.poll() is not None}
        for rank, code in sorted(ended.items(), key=lambda item: item[1]):
            del running[rank]
            if code:
                how = f"exit status {code}" if code > 0 else f"signal {-code}"
                note(f"regrad: rank {rank} has ended with {how}.")
                status = status or (code if code > 0 else 128 - code)
                deadline = min(deadline, time.monotonic() + _GRACE)
    for rank in running:
        note(f"regrad: stopping rank {rank}.")
    return status


def _wait(workers: Sequence[Worker]) -> None:
    deadline = time.monotonic() + _GRACE
    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(max(deadline - time.monotonic(), 0))


def _stop(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.terminate()
    _wait(workers)
    for worker in workers:
        worker.kill()
        worker.wait()
