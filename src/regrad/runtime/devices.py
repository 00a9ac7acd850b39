"""Where programs run."""

import jax

_selected: jax.Device | None = None


def accelerators() -> list[jax.Device]:
    """The GPUs that JAX can use."""
    return [device for device in jax.local_devices() if device.platform == "gpu"]


def select_device(index: int | None) -> None:
    """Run later programs on the accelerator with this index, or on the CPU for None."""
    global _selected
    _selected = jax.local_devices(backend="cpu")[0] if index is None else accelerators()[index]


def current_device() -> jax.Device:
    return _selected or jax.local_devices()[0]
