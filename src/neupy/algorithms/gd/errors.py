"""Where releases before 0.8 kept the losses."""

from neupy.algorithms.gd.objectives import *  # noqa: F403
