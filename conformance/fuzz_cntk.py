#!/usr/bin/env python3
"""Compare values and gradients with the original CNTK on seeded random graphs.

    conformance/oracle.sh conformance/fuzz_cntk.py record graphs.jsonl --count 2000
    python conformance/fuzz_cntk.py compare graphs.jsonl

Recording draws programs of static and sequence operators, with broadcasting and free dimensions,
keeps those that the original runs, and stores its answers. Python 3.6 can run this.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import warnings

import numpy as np

import cntk as C

FREE = -3
UNARY = """C.tanh(A) C.sigmoid(A) C.relu(A) C.abs(A) C.sin(A) C.cos(A) C.atan(A) C.asinh(A) -A
C.square(A) C.exp(C.tanh(A)) C.log(C.abs(A)+0.5) C.sqrt(C.abs(A)+0.1) C.elu(A,0.7) C.selu(A)
C.leaky_relu(A,0.2) C.softplus(A) C.softplus(A,2) C.softsign(A) C.hard_sigmoid(A,0.4,0.5)
C.floor(A*1.37+0.113)+A C.clip(A,-0.47,0.61) C.softmax(A) C.log_softmax(A) C.stop_gradient(A)*A
C.reciprocal(C.abs(A)+1) C.cosh(C.tanh(A)) C.sinh(C.tanh(A)) C.asin(C.tanh(A)*0.9) C.alias(A)
C.atanh(C.tanh(A)*0.9) C.acos(C.tanh(A)*0.9) C.ones_like(A)+A C.squeeze(A) C.reshape(A,-1)
C.reduce_sum(A) C.reduce_mean(A) C.reduce_l2(A+0.31) C.reduce_mean(A,C.Axis.all_axes())
C.reduce_sum(A,C.Axis.default_batch_axis()) C.reduce_mean(A,C.Axis.default_batch_axis())
C.reduce_log_sum_exp(A,C.Axis.all_axes()) C.unpack_batch(A) C.to_batch(A) C.to_sequence(A)
C.pow(C.abs(A)+0.5,1.5) C.flatten(A)""".split()
BINARY = """A+B A-B A*B A/(C.abs(B)+1) C.log_add_exp(A,B) C.element_max(A,B+0.013) C.mean(A,B)
C.element_min(A,B+0.013) C.element_select(C.greater(A,0.113),A,B) C.less(A,B+0.013)*B
C.param_relu(B,A) C.pow(C.abs(A)+0.5,C.tanh(B)) C.times(A,B) C.times_transpose(A,B)
C.squared_error(A,B) C.binary_cross_entropy(C.sigmoid(A),C.sigmoid(B))
C.cross_entropy_with_softmax(A,C.softmax(B),0) S.broadcast_as(A,B)
C.reconcile_dynamic_axes(A,B)""".split()
SEQUENCE = """S.first(A) S.last(A) S.past_value(A) S.future_value(A,0.5) S.past_value(A,0.3,2)
S.future_value(A,time_step=2) S.reduce_sum(A) S.softmax(A) S.slice(A,1,0) S.slice(A,0,-1)
S.slice(A,0,2) S.slice(A,-2,0) S.is_first(A)+A S.is_last(A)*A S.unpack(A,0.25,True)
S.past_value(A,S.last(A)) S.gather(A,1-S.is_first(A)) S.where(1-S.is_last(A))
S.scatter(S.gather(A,1-S.is_last(A)),1-S.is_last(A)) S.reduce_max(A+L.Recurrence(C.plus)(A*0+0.01))
C.to_sequence_like(S.unpack(A,0,True)*2,A) L.Recurrence(C.plus,go_backwards=True)(A)
L.Recurrence(lambda h,x:C.tanh(h*0.7+x),initial_state=0.2)(A) L.Fold(lambda h,x:h*C.sigmoid(x)+x)(A)
""".replace("lambda ", "lambda@").split()


class Program:
    """Lines of source code, and the variables that they have made."""

    def __init__(self, seed):
        self.seed, self.lines = seed, []
        self.dtype = np.float32 if seed % 4 == 0 else np.float64
        self.scope = {"C": C, "S": C.sequence, "L": C.layers, "P": self.parameter, "T": self.dtype}
        self.parameters = []

    def noise(self, key, shape):
        return (
            np.random.RandomState(self.seed * 1000 + key).uniform(-1, 1, shape).astype(self.dtype)
        )

    def parameter(self, key, *shape):
        self.parameters.append(C.parameter(init=self.noise(key, shape), dtype=self.dtype))
        return self.parameters[-1]

    def add(self, line):
        count = len(self.parameters)
        try:
            with C.default_options(dtype=self.dtype):
                value = eval(line, self.scope)
        except Exception:
            del self.parameters[count:]
            raise
        self.scope["v%d" % len(self.lines)] = value
        self.lines.append(line)
        return value

    def run(self):
        """The last variable's shape and value, and the gradients of a function of it."""
        made = [self.scope["v%d" % index] for index in range(len(self.lines))]
        draw = random.Random(self.seed)
        free, lengths = draw.randint(2, 4), [draw.randint(2, 5) for _ in range(draw.randint(1, 3))]
        last = made[-1]
        root = C.sin(last * 0.9 + 0.2)
        feed = {}
        for key, x in enumerate(made):
            if isinstance(x, C.Variable) and x.is_input and x in root.arguments:
                shape = tuple(free if size == FREE else size for size in x.shape)
                data = self.noise(key + 500, (len(lengths), 5) + shape)
                sequence = len(x.dynamic_axes) == 2
                feed[x] = [s[:n] for s, n in zip(data, lengths)] if sequence else data[:, 0].copy()
        wrt = list(feed) + [p for p in self.parameters if p in root.parameters]
        slopes, value = root.grad(feed, wrt, [root.output])
        slopes = [slopes[x] for x in wrt] if len(wrt) > 1 else [slopes]
        arrays = [a for x in [value] + slopes for a in (x if isinstance(x, list) else [x])]
        return {
            "type": [list(last.shape), len(last.dynamic_axes)],
            "arrays": [[list(a.shape), a.ravel().tolist()] for a in arrays],
        }


def shaped_operator(draw, key, shape):
    """An operator whose settings depend on the operand's shape."""
    rank = len(shape)
    axis = draw.randrange(-rank, rank)
    size = shape[axis] if shape[axis] > 0 else 2
    begin, order = draw.randrange(size), draw.sample(range(rank), rank)
    kind = draw.choice("sum mean max min log_sum_exp l1 sum_square".split())
    axes = sorted(draw.sample(range(rank), draw.randint(1, rank)))
    window = tuple(draw.randint(1, 3) for _ in shape[1:])
    strides, pad = tuple(draw.randint(1, 2) for _ in window), draw.random() < 0.5
    padding, unique = [False] + [pad] * len(window), "(A+P(%d,*A.shape)*0.1)" % (key + 100)
    partner = tuple(draw.choice([1, abs(n)]) for n in shape[draw.randint(0, rank) :])
    return draw.choice(
        [
            "C.reduce_%s(%s,%r,%r)" % (kind, unique, axes, draw.random() < 0.5),
            "C.reduce_%s(A,%d)" % (draw.choice(["sum", "mean", "log_sum_exp"]), axis),
            "C.softmax(A,%d)" % axis,
            "C.log_softmax(A,%d)" % axis,
            "C.argmax(%s,%d)+A" % (unique, axis),
            "C.hardmax(%s)*A" % unique,
            "C.slice(A,%d,%d,%d,%d)"
            % (axis, begin, draw.randint(begin + 1, size), draw.choice([1, 1, 2, -1])),
            "C.transpose(A,%r)" % order,
            "C.swapaxes(A,%d,%d)" % (axis, order[0]),
            "C.expand_dims(A,%d)" % axis,
            "C.reshape(A,(-1,),%d)" % order[0],
            "C.splice(A,B,axis=%d)" % axis,
            "C.splice(A,C.sin(A),axis=%d)" % draw.choice([axis, -rank - 1]),
            "C.pad(A,%r,%d)" % ([(draw.randint(0, 1),) * 2 for _ in shape], draw.randrange(3)),
            "A*P(%d,*%r)" % (key, partner),
            "C.times(A,P(%d,%d,3))" % (key, shape[-1]),
            "C.times(A,P(%d,*%r,2,2),2)" % (key, shape[order[0] :]),
            "C.times(P(%d,2,%d),A,%d)" % (key, shape[0], rank - 1),
            "C.times_transpose(A,P(%d,2,%d))" % (key, shape[-1]),
            "C.gather(P(%d,3,2),C.stop_gradient(C.floor(C.sigmoid(A)*2.9)))" % key,
            "C.convolution(P(%d,2,%d,*%r),A,%r,auto_padding=%r)"
            % (key, shape[0], window, (1,) + strides, padding),
            "C.convolution_transpose(P(%d,%d,2,*%r),A,%r,auto_padding=%r)"
            % (key, shape[0], window, (1,) + strides, padding),
            "C.pooling(%s,%d,%r,%r,%r)" % (unique, draw.randrange(2), window, strides, padding),
            "L.Recurrence(L.%s(2,init=0.3,init_bias=0.1),go_backwards=%r)(A)"
            % (draw.choice(["LSTM", "GRU", "RNNStep"]), pad),
        ]
    )


def generate(seed):
    draw, program = random.Random(seed), Program(seed)
    base = [draw.randint(1, 4) for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 3]))]
    if base and draw.random() < 0.25:
        base[draw.randrange(len(base))] = FREE
    for index in range(draw.randint(1, 3)):
        shape = (
            [draw.choice([n, n, 1]) for n in base[draw.randint(0, len(base)) :]] if index else base
        )
        home = draw.choice("CS")
        program.add("%s.input_variable(%r,T,needs_gradient=True)" % (home, tuple(shape)))
    inputs = len(program.lines)
    wanted = inputs + draw.randint(2, 6)
    for _ in range(60):
        count = len(program.lines)
        first = count - 1 if count > inputs else 0
        operand = program.scope["v%d" % first]
        families = [UNARY, BINARY, BINARY] + [None] * 3 * bool(operand.shape)
        family = draw.choice(families + [SEQUENCE] * 3 * (len(operand.dynamic_axes) == 2))
        line = draw.choice(family) if family else shaped_operator(draw, count, operand.shape)
        line = line.replace("Axis", "axis_").replace("A", "v%d" % first).replace("axis_", "Axis")
        line = line.replace("B", "v%d" % draw.randrange(count)).replace("@", " ")
        try:
            program.add(line)
        except Exception:
            continue
        if len(program.lines) == wanted:
            break
    return program


def record_from(path, first):
    """Append answers for some seeds. The original may crash, so the parent goes on from there."""
    # When it shares buffers, the original overwrites the result that pow's gradient still needs.
    C.cntk_py.disable_forward_values_sharing()
    for seed in range(first, first + 200):
        with open(path + ".seed", "w") as out:
            out.write(str(seed))
        try:
            program = generate(seed)
            answer = program.run()
        except Exception:
            continue
        if sum(len(values) for _, values in answer["arrays"]) < 20000:
            with open(path, "a") as out:
                print(json.dumps(dict(answer, seed=seed, lines=program.lines)), file=out)


def record(path, count, seed):
    open(path, "w").close()
    while True:
        command = [sys.executable, __file__, "worker", path, "--seed", str(seed)]
        subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        with open(path + ".seed") as last, open(path) as recorded:
            seed, lines = int(last.read()) + 1, recorded.readlines()
        if len(lines) >= count:
            break
    with open(path, "w") as out:
        out.writelines(lines[:count])
    os.remove(path + ".seed")


def disagreement(answer):
    program = Program(answer["seed"])
    try:
        for line in answer["lines"]:
            program.add(line)
        got = program.run()
    except Exception as error:
        return "%s: %s" % (type(error).__name__, " ".join(str(error).split())[:200])
    if got["type"] != answer["type"] or len(got["arrays"]) != len(answer["arrays"]):
        return "the type is %s, not %s" % (got["type"], answer["type"])
    tolerance = 2e-3 if program.dtype == np.float32 else 1e-5
    for index, ((shape, ours), (wanted, theirs)) in enumerate(zip(got["arrays"], answer["arrays"])):
        if shape != wanted:
            return "array %d has the shape %s, not %s" % (index, shape, wanted)
        scale = max(1, np.nanmax(np.abs(theirs + [0])))
        if not np.allclose(ours, theirs, tolerance, tolerance * scale):
            return "array %d is off by %.3g" % (index, np.max(np.abs(np.subtract(ours, theirs))))
    return ""


def compare(path, part, parts):
    with open(path) as recorded:
        answers = [json.loads(line) for line in recorded][part::parts]
    failed = 0
    for answer in answers:
        problem = disagreement(answer)
        if problem:
            failed += 1
            print("seed %d: %s\n    %s" % (answer["seed"], problem, "; ".join(answer["lines"])))
            sys.stdout.flush()
    print("%d agree, %d disagree" % (len(answers) - failed, failed))
    return 1 if failed else 0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["record", "compare", "worker"])
    parser.add_argument("path")
    parser.add_argument("--count", type=int, default=2000, help="graphs to record")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1), metavar=("INDEX", "OF"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.action == "compare":
        return compare(args.path, *args.part)
    if args.action == "worker":
        return record_from(args.path, args.seed)
    return record(args.path, args.count, args.seed)


if __name__ == "__main__":
    sys.exit(main())
