"""NeuPy 0.8.2's interface on regrad's engine, without TensorFlow. `use_release` gives 0.6.5's."""

from pathlib import Path as _Path

from neupy.releases import use_release
from regrad.graph import hide_frames_under as _hide_frames_under

__version__ = "0.8.2"
_hide_frames_under(_Path(__file__).parent)
