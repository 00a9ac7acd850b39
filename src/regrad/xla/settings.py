"""The JAX settings that kernels are written for, whatever the host program has chosen."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax


@contextmanager
def numerics() -> Iterator[None]:
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
        jax.transfer_guard("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


def for_a_call() -> Any:
    """The whole of `numerics` would take a tenth of a small step, and is seldom needed."""
    config: Any = jax.config
    strict = config.jax_disable_jit or config.jax_debug_nans or config.jax_debug_infs
    return (
        numerics() if strict or config.jax_transfer_guard_host_to_device else jax.enable_x64(True)
    )
