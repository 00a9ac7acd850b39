"""Looking inside models and runs."""

from cntk.debugging import debug, profiler
from cntk.debugging._dump import dump_function, dump_signature, force_deterministic
from cntk.debugging.debug import (
    DEBUG_USAGE,
    debug_model,
    save_as_legacy_model,
    set_checked_mode,
    set_computation_network_trace_level,
    set_node_timing,
)
from cntk.debugging.profiler import disable_profiler, enable_profiler, start_profiler, stop_profiler
