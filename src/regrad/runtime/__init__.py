"""From a graph to a compiled program."""

from regrad.runtime.compiler import compilations
from regrad.runtime.devices import accelerators, select_device
from regrad.runtime.program import Check, Program, RowUpdate, Update, always_compile
