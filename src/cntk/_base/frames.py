"""Errors point past this package, to the line of the user's program."""

from pathlib import Path

from regrad.graph import hide_frames_under

hide_frames_under(Path(__file__).parents[1])
