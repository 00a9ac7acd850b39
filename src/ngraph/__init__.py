"""The interface of Intel's ngraph-python: graphs of tensors with named axes."""

from ngraph import testing, transformers
from ngraph.op_graph.convolution import convolution, deconvolution
from ngraph.op_graph.ctc import ctc
from ngraph.op_graph.debug import PrintOp
from ngraph.op_graph.lookuptable import lookuptable
from ngraph.op_graph.op_graph import *
from ngraph.op_graph.pooling import pooling
from ngraph.transformers.base import UnsupportedTransformerException

# `from ngraph import *` must not hide Python's own sum, max and min.
__all__ = [name for name in dir() if name[0] != "_" and name not in ("sum", "max", "min")]
