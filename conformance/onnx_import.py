#!/usr/bin/env python3
"""Load the operator test cases of the onnx package as CNTK functions, and compare the results.

    onnx_import.py [WORD ...]      only cases whose name holds one of these words

A case is right, refused (with an error that says what is unsupported), or wrong. Inputs that are
settings, such as shapes and axes, become initializers, as they are in real models.
The "expanded" cases spell an operator out in simpler ones.
"""

import collections
import re
import sys
import warnings

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import cntk as C

# For each operator, the first of its inputs that is a setting.
SETTINGS = dict.fromkeys(
    "Reshape Squeeze Unsqueeze Slice Split Pad Tile Expand TopK CumSum Resize Upsample Trilu "
    "Dropout OneHot".split(),
    1,
) | {"ConstantOfShape": 0, "If": 0}


REFUSED = collections.Counter()


def usable(array):
    """CNTK has no strings, no empty tensors, and no types narrower than NumPy's."""
    plain = isinstance(array, np.ndarray | np.generic) and array.size > 0
    return plain and array.dtype.kind in "biuf" and array.dtype.isbuiltin != 2


def outcome(case, plain):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, expected = case.data_sets[0]
    feeds = dict(zip((x.name for x in model.graph.input), inputs))
    if "float16" in case.name and "expanded" in case.name:
        # The recorded result is the whole operator's. Its parts each round to float16.
        expected = ReferenceEvaluator(case.model).run(None, feeds)
    # An expanded case has the name and the inputs of the operator that it spells out.
    for node in (plain or case).model.graph.node:
        first = 1 if node.op_type.startswith("Reduce") else SETTINGS.get(node.op_type, 99)
        for name in node.input[first:]:
            if name in feeds:
                array = np.asarray(feeds.pop(name))
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    try:
        function = C.load_model(model.SerializeToString(), format=C.ModelFormat.ONNX)
    except NotImplementedError as error:
        REFUSED["".join(re.findall(r"the (\w+) node", str(error))[:1]) or "a type"] += 1
        return "refused"
    given = {x: np.asarray(feeds[x.name], x.dtype) for x in function.arguments}
    values = function.forward(given)[1]
    for output, want in zip(function.outputs, expected):
        tolerance = 1e-2 if want.dtype == np.float16 else max(case.rtol, 1e-4)
        got = values[output]
        assert got.shape == want.shape, (got.shape, want.shape)
        np.testing.assert_allclose(
            got, want, *((tolerance, 1e-5) if want.dtype.kind == "f" else (0, 0))
        )
    return "right"


def main(words):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    counts, named = collections.Counter(), {case.name: case for case in cases}
    for case in cases:
        inputs, expected = case.data_sets[0]
        random = "training_dropout" in case.name or "bernoulli" in case.name
        chosen = any(word in case.name for word in words or [""])
        if chosen and not random and all(map(usable, [*inputs, *expected])):
            try:
                counts[outcome(case, named.get(case.name.partition("_expanded")[0]))] += 1
            except Exception as error:
                counts["wrong"] += 1
                print(case.name, type(error).__name__, " ".join(str(error).split())[:200])
    print("refused:", ", ".join(f"{name} {n}" for name, n in sorted(REFUSED.items())))
    print(dict(counts))
    return 1 if counts["wrong"] or not counts["right"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
