"""Importing JAX draws from NumPy's global generator, which a script may have seeded already."""

import importlib

import numpy as np

_state = np.random.get_state()
importlib.import_module("jax")
np.random.set_state(_state)
