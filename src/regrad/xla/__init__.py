"""The compiling executor. Nothing else in the engine needs JAX until this is imported."""

import regrad.xla._load_jax

# isort: split
from jax import local_devices
