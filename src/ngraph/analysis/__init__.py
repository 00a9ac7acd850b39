"""What a graph needs in memory, op by op. `computation.peak_memory()` tells what XLA needs."""

from ngraph.analysis.dataflow import DataFlowGraph, TensorDescription
from ngraph.analysis.memory import Buffer, InterferenceGraph, assign_buffers
