"""`regrad doctor`: what is installed, where programs will run, and what stands in the way."""

import platform
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import regrad
from regrad import machine
from regrad_cli.run.era import OUR_NAMES
from regrad_cli.terminal import inert, print_json

_NEEDED = ("jax", "jaxlib", "numpy", "scipy", "protobuf")
_OPTIONAL = ("jax-cuda12-plugin", "jax-cuda13-plugin", "onnx", "onnxruntime", "Pillow", "h5py")


def doctor(
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show versions, devices and the cache, and packages that claim one of regrad's names.

    \b
    Examples:
      regrad doctor
      regrad doctor --json

    The exit status is 1 if there is a problem.
    """
    from regrad.xla import cache
    from regrad.xla.native import library

    devices, trouble = _devices()
    report: dict[str, Any] = {
        "versions": _versions(),
        "system": platform.platform(),
        "devices": devices,
        "cache": cache.describe(),
        "kernels": library.describe(),
        "problems": trouble + _rivals(),
    }
    if as_json:
        print_json(report)
    else:
        versions = [f"{name} {version}" for name, version in report["versions"].items()]
        for title, found in (report | {"versions": versions}).items():
            for place, line in enumerate([found] if isinstance(found, str) else found or ["none"]):
                print(f"{'' if place else title.capitalize():10}{inert(line)}")
    if report["problems"]:
        raise typer.Exit(1)


def _versions() -> dict[str, str]:
    from importlib import metadata

    found = {"regrad": regrad.__version__, "Python": platform.python_version()}
    for name in _NEEDED + _OPTIONAL:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found


def _devices() -> tuple[list[str], list[str]]:
    """A line for each device, and the problems."""
    import shutil

    from regrad.runtime import devices

    try:
        default, gpus = devices.current_device(), devices.accelerators()
    except RuntimeError as error:
        return [], [f"JAX cannot start: {error}"]
    cores = len(machine.cores())
    lines = [
        f"GPU {index}: {gpu.device_kind}" + " (default)" * (gpu == default)
        for index, gpu in enumerate(gpus)
    ]
    lines.append(f"CPU: {cores} cores" + " (default)" * (default not in gpus))
    if not gpus and shutil.which("nvidia-smi"):
        lines.append(
            "There is an NVIDIA driver, but JAX sees no GPU. "
            "That needs regrad[cuda], and Linux or WSL 2."
        )
    return lines, []


def _rivals() -> list[str]:
    """Other distributions with one of our import names, and files that Python would find first."""
    from importlib import metadata
    from importlib.util import find_spec

    owners, home = metadata.packages_distributions(), Path(regrad.__file__).resolve().parents[1]
    problems = []
    for name in OUR_NAMES:
        others = sorted(set(owners.get(name, ())) - {"regrad"})
        spec = find_spec(name)
        if others:
            problems.append(
                f"{name} is also installed by {' and '.join(others)}. "
                f"Run `pip uninstall {' '.join(others)}`, and then install regrad again."
            )
        elif spec is None or spec.origin is None:
            problems.append(f"{name} is missing. Install regrad again.")
        elif home not in Path(spec.origin).resolve().parents[:2]:
            problems.append(
                f"`import {name}` finds {spec.origin} and not regrad's. "
                "Rename it, or take its folder off PYTHONPATH."
            )
    return problems
