"""Layers written after the pattern of CNTK's, with the underscored names that those use."""

import numpy as np

import cntk as C


def case_cell_with_an_inferred_input_width():
    """`_INFERRED` and `_as_tuple` import, and give a home-made cell its weight shapes."""
    from cntk.internal import _as_tuple
    from cntk.layers.blocks import _INFERRED

    weights = C.parameter(_INFERRED + _as_tuple(2), init=0.5)
    x = C.sequence.input_variable(3)
    z = C.layers.Fold(lambda state, step: C.tanh(C.times(step, weights) + state))(x)
    result = z.eval([np.eye(3, dtype=np.float32)])
    return {"shape": list(weights.shape), "result": result, "tuple": list(_as_tuple((4, 5)))}


def case_compiled_module_as_an_attribute():
    """`cntk._cntk_py` is there after `import cntk`, and its seed makes two parameters equal."""
    C._cntk_py.set_fixed_random_seed(7)
    first = C.parameter(4, init=C.glorot_uniform()).value
    return {"equal": bool((first == C.parameter(4, init=C.glorot_uniform()).value).all())}
