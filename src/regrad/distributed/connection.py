"""Connecting the processes of a job with `jax.distributed`, or on Windows to rank 0."""

import contextlib
import functools
import hashlib
import ipaddress
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import jax
import jax.extend.backend

from regrad.distributed.hub import Hub, Line
from regrad.io.files import replacing
from regrad.runtime.devices import forget_devices
from regrad.runtime.launchers import Place

T = TypeVar("T")

_LOOPBACK = "127.0.0.1"
_SILENCE = 30  # seconds without a heartbeat after which a process counts as dead
_HAS_COLLECTIVES = sys.platform != "win32"
_ONE_MACHINE = (
    "On Windows, all workers of a job must be on one machine. Start them with "
    "`regrad launch -n 2 train.py`, without a coordinator, or use Linux for several machines."
)


def connect(place: Place) -> Hub | None:
    """Return once every process has connected.

    Unless there is a hub, JAX's devices are then those of the whole job.
    """
    start = _start if _HAS_COLLECTIVES else _start_hub
    if not (_HAS_COLLECTIVES or place.one_machine):
        raise NotImplementedError(_ONE_MACHINE)
    if given := os.environ.get("REGRAD_COORDINATOR"):
        return start(place, *_parsed(given, place))
    if not place.one_machine:
        raise ValueError(
            "This job spans several machines, so its processes need an address to meet at. Set "
            "REGRAD_COORDINATOR=HOST:PORT in each, where HOST is the machine of rank 0. The "
            "traffic is neither authenticated nor encrypted: use a network that you trust."
        )
    note = _note(place)
    if place.rank:
        return start(place, _LOOPBACK, int(_await(note.read_text, f"on this machine (in {note})")))
    port = _free_port(_LOOPBACK, 0)
    with replacing(note) as stream:
        stream.write(str(port).encode())
    try:
        return start(place, _LOOPBACK, port)
    finally:
        note.unlink()


def _parsed(given: str, place: Place) -> tuple[str, int]:
    name, _, port = given.rpartition(":")
    if not name or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"REGRAD_COORDINATOR is {given!r}. Write it as HOST:PORT.")
    try:
        found = socket.getaddrinfo(name.strip("[]"), None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise ValueError(f"REGRAD_COORDINATOR names an unknown host, {name}: {error}") from None
    host = str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
    address = ipaddress.ip_address(host)
    if address.is_unspecified or (address.is_loopback and not place.one_machine):
        raise ValueError(
            f"REGRAD_COORDINATOR is {given!r}, which here means {host}. "
            "Give the IP address at which the other machines reach the machine of rank 0."
        )
    return host, int(port)


def _note(place: Place) -> Path:
    """The file in which rank 0 tells its port to the others on its machine."""
    name = hashlib.sha256(f"{socket.gethostname()} {place.job}".encode()).hexdigest()[:32]
    if sys.platform == "win32":  # Each user has a temporary folder of their own.
        return Path(tempfile.gettempdir(), f"regrad-{name}")
    folder = Path(tempfile.gettempdir(), f"regrad-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private to you. Remove it, or set TMPDIR.")
    return folder / name


def _patience() -> int:
    text = os.environ.get("REGRAD_START_TIMEOUT", "300")
    if not text.isdecimal():
        raise ValueError(f"REGRAD_START_TIMEOUT is {text!r}. It must be a number of seconds.")
    return int(text)


def _await(attempt: Callable[[], T], where: str) -> T:
    deadline = time.monotonic() + _patience()
    while True:
        try:
            return attempt()
        except OSError as error:
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"Rank 0 did not appear {where} within {_patience()} s: {error}. Look at its "
                    "output and at REGRAD_COORDINATOR, or raise REGRAD_START_TIMEOUT."
                ) from None
            time.sleep(0.05)


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=_family(host))
    except OSError as error:
        raise OSError(
            f"Rank 0 cannot listen on {host}, port {port}: {error.strerror}. "
            "REGRAD_COORDINATOR must be an address of its machine, with a free port."
        ) from None


def _free_port(host: str, port: int) -> int:
    """Try the address first, because XLA crashes if it cannot listen."""
    with _listening(host, port) as probe:
        return int(probe.getsockname()[1])


def _own_address(host: str, port: int) -> str:
    """The address of the interface that leads to the coordinator."""
    with socket.create_connection((host, port), timeout=5) as probe:
        return str(probe.getsockname()[0])


@contextlib.contextmanager
def _directly() -> Iterator[None]:
    """gRPC would send even loopback traffic to an HTTP proxy, and wait there for ever."""
    names = [name for name in os.environ if name.lower().endswith("_proxy")]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _start_hub(place: Place, host: str, port: int) -> Hub:
    if not ipaddress.ip_address(host).is_loopback:
        raise NotImplementedError(_ONE_MACHINE)

    def call() -> Line:
        line = Line(socket.create_connection((host, port), timeout=5))
        line.send([place.rank])
        line.receive()  # What has answered may have been `_free_port`.
        return line

    if place.rank:
        return Hub([_await(call, f"at {host}:{port}")], place.rank)
    lines: dict[int, Line] = {}
    with _listening(host, port) as server:
        server.settimeout(_patience() or 1)
        while missing := sorted({*range(1, place.size)} - {*lines}):
            try:
                line = Line(server.accept()[0])
            except TimeoutError:
                raise TimeoutError(
                    f"Rank {missing[0]} did not appear within {_patience()} s. Look at its "
                    "output, or raise REGRAD_START_TIMEOUT."
                ) from None
            with contextlib.suppress(OSError):
                lines[int(line.receive()[0])] = line
                line.send([])
    return Hub([lines[rank] for rank in range(1, place.size)], 0)


def _start(place: Place, host: str, port: int) -> None:
    # JAX has no public way to say where gloo listens, and would use the machine's public name.
    from jax._src import distributed, xla_bridge
    from jax._src.lib import _jax

    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if place.rank:
        own = _await(lambda: _own_address(host, port), f"at {address}")
    else:
        own = host
        _free_port(host, port)
    # A script may have computed something already. Its arrays and programs stay valid.
    jax.extend.backend.clear_backends()
    forget_devices()
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    with _directly():
        jax.distributed.initialize(
            address,
            place.size,
            place.rank,
            cluster_detection_method="deactivate",
            initialization_timeout=_patience(),
            heartbeat_timeout_seconds=_SILENCE,
            shutdown_timeout_seconds=_SILENCE,
            coordinator_bind_address=address,
        )
    client = distributed.global_state.client
    assert client is not None
    gloo = _jax.make_gloo_tcp_collectives(client, hostname=own)
    factory = functools.partial(xla_bridge.make_cpu_client, gloo)
    jax.extend.backend.register_backend_factory("cpu", factory, fail_quietly=False)
    jax.devices()
