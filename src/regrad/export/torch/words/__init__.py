"""Each op in PyTorch's words."""

from regrad.export.torch.words import elements, functional, reductions, shapes, statements
from regrad.export.torch.words.table import RULES
