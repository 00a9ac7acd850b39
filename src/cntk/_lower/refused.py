"""Ops that models may hold and that cannot be evaluated. The rest of such a model can."""

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import Tensor


@rule("CustomProxyOp", "LatticeSequenceWithSoftmax")
def _refused(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    raise p.error(
        NotImplementedError,
        f"regrad cannot evaluate {p.attributes.get('customOp', p.op)}.",
        "Cut out the part that you need with C.combine([model.find_by_name(NAME)]),\n"
        "or replace the op with a UserFunction, using clone() with a substitution.",
    )
