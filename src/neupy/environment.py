"""Settings of releases before 0.8."""

from neupy.utils.misc import reproducible
from neupy.v06.theano import config

__all__ = ["reproducible", "sandbox", "speedup"]


def sandbox() -> None:
    """Asked Theano to start quickly, which regrad always does."""


def speedup() -> None:
    """Build NeuPy 0.6's networks in float32 from now on."""
    config.floatX = "float32"
