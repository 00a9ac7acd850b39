"""Where releases before 0.8 kept `reproducible`."""

from neupy.utils.misc import reproducible

__all__ = ["reproducible"]
