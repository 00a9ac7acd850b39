"""Engine graphs as PyTorch source.

`reading` turns a blueprint into terms, and `model` has the order in which rules rewrite them. Then
`layers` chooses the modules, `spelling` and `words` the expressions, `blocks` the classes, and
`bodies` the lines and names. `check` compares the result with the engine.
"""

from regrad.export.torch.folder import files, require_room, source, write
from regrad.export.torch.model import Module, translate
