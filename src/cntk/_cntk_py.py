"""CNTK's compiled module, where programs find it inside the package."""

from cntk.cntk_py import *  # noqa: F403
