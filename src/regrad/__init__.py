"""regrad's engine. Its subpackages serve the front ends and are not a stable interface."""

from regrad._api import load_ipython_extension, to_jax, to_onnx, to_torch, unload_ipython_extension

__all__ = ["to_jax", "to_onnx", "to_torch"]
__version__ = "0.2.0"
