"""CNTK 1.5's Python interface, on the 2.x one. `regrad run` hands it to programs as `cntk`."""

from cntk.v1 import context, graph, ops, reader, sgd, utils
from cntk.v1.context import (
    DeferredExecutionContext,
    LocalExecutionContext,
    get_context,
    get_new_context,
)
from cntk.v1.graph import ComputationNode
from cntk.v1.ops import *
from cntk.v1.reader import CNTKTextFormatReader, InputMap, UCIFastReader
from cntk.v1.sgd import SGDParams
from cntk.v1.utils.eval import eval

__version__ = "1.5"
