"""regrad's engine. Its subpackages serve the front ends and are not a stable interface."""

__version__ = "0.1.0"
