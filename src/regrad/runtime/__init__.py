"""Programs: graphs with state, and the choice of the executor that runs a call."""

from regrad.runtime.devices import accelerators, select_device
from regrad.runtime.guards import can_compile
from regrad.runtime.ledger import Estimate, Ledger
from regrad.runtime.program import (
    Check,
    Program,
    RowUpdate,
    Runner,
    Update,
    always_compile,
    compilations,
    must_compile,
)
from regrad.runtime.programs import OpenPrograms, Programs
