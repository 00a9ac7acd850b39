"""From a graph to a compiled program."""

import regrad._load_jax
from regrad.runtime.compiler import compilations
from regrad.runtime.devices import accelerators, select_device
from regrad.runtime.program import Check, Program, RowUpdate, Update, always_compile
from regrad.runtime.programs import Programs
