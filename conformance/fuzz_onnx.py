#!/usr/bin/env python3
"""Export the random graphs of fuzz_cntk.py, and compare onnxruntime and a re-import with regrad.

python conformance/fuzz_onnx.py [FIRST_SEED [COUNT]]
"""

import collections
import os
import sys
import tempfile
import warnings

import numpy as np
import onnxruntime
from fuzz_cntk import FREE, generate

import cntk as C
import regrad


def feeds(program, model, free, lengths):
    """Data for the model, and the same as arrays in the order of the exported inputs."""
    given, arrays = {}, []
    for key, x in enumerate(model.arguments):
        lead = (len(lengths), max(lengths))[: len(x.dynamic_axes)]
        arrays.append(program.noise(key, lead + tuple(free if n == FREE else n for n in x.shape)))
        given[x] = [s[:n] for s, n in zip(arrays[-1], lengths)] if lead[1:] else arrays[-1]
    return given, arrays + [np.array(lengths)] * any(x.has_sequence_axis() for x in given)


def compare(got, want):
    for ours, theirs in zip(got, want) if isinstance(want, list) else [(got, want)]:
        ours = ours[: len(theirs)] if isinstance(want, list) else ours
        assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4)


def outcome(program, path):
    model = C.combine([program.scope["v%d" % (len(program.lines) - 1)]])
    cases = [feeds(program, model, *sizes) for sizes in [(4, [3, 5]), (3, [4, 2, 3])]]
    try:
        wanted = [model.eval(given) for given, _ in cases]
    except (ValueError, RuntimeError):
        return "not valid at both sizes"
    try:
        regrad.to_onnx(model, path)
    except (NotImplementedError, ValueError) as error:
        if "fixed sizes" not in str(error):
            raise
        return "needs fixed sizes"
    session = onnxruntime.InferenceSession(path)
    for (_, arrays), want in zip(cases, wanted):
        compare(
            session.run(None, dict(zip((x.name for x in session.get_inputs()), arrays)))[0], want
        )
    back = C.load_model(path, format=C.ModelFormat.ONNX)
    named = dict(zip((x.name for x in session.get_inputs()), arrays))
    values = back.forward({x: named[x.name].astype(x.dtype) for x in back.arguments})[1]
    compare(values[back.outputs[0]], want)
    return "agree"


def main(first=0, count=200):
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            program = generate(seed)
            try:
                counts[outcome(program, os.path.join(folder, "model.onnx"))] += 1
            except Exception as error:
                counts["disagree"] += 1
                problem = " ".join(str(error).split())[:300]
                print(
                    f"seed {seed}: {type(error).__name__}: {problem}\n    "
                    + "; ".join(program.lines)
                )
    print(dict(counts))
    return 1 if counts["disagree"] or not counts["agree"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
