"""Engine graphs as JAX functions."""

from regrad.export.jax.function import to_jax
