"""Engine graphs as PyTorch source.

`reading` turns a blueprint into terms. `tidying`, `windows`, `layout` and `idioms` rewrite them.
`layers` chooses the modules, `spelling` the expressions, `blocks` the classes, and `bodies` the
lines and names. `check` compares the result with the engine.
"""

from regrad.export.torch.folder import files, require_room, source, write
from regrad.export.torch.model import Module, translate
