"""The names that programs take from CNTK's compiled module."""

from cntk.cntk_py import *  # noqa: F403
