#!/usr/bin/env python3
"""Port seeded random CNTK graphs to PyTorch, and compare values and gradients.

    python conformance/fuzz_torch.py --count 200

The graphs are those of fuzz_cntk.py. The judge is the CNTK front end itself, on ragged batches at
two sizes. Gradients are compared for the inputs too.
"""

import argparse
import collections
import random
import sys
import warnings

import fuzz_cntk
import numpy as np
import torch

import cntk as C
from cntk.logging.summary import titles
from regrad.export import torch as porting

TOLERANCE = 1e-4


def ported(function):
    module = porting.translate(function)
    text = porting.source("A random graph.", module.definitions)
    scope = {}
    exec(text, scope)
    net = scope["Model"]()
    net.load_state_dict({k: torch.from_numpy(x.value) for k, x in module.weights.items()})
    return module, net.eval(), text


def block(value):
    """Sequences padded with zeros."""
    if not isinstance(value, list):
        return np.asarray(value)
    padded = np.zeros((len(value), max(map(len, value)), *value[0].shape[1:]), value[0].dtype)
    for row, steps in zip(padded, value):
        row[: len(steps)] = steps
    return padded


def feed_for(program, root, trial):
    draw = random.Random(program.seed * 2 + trial)
    free, lengths = draw.randint(2, 5), [draw.randint(2, 6) for _ in range(draw.randint(1, 3))]
    feed = {}
    for key, x in enumerate(root.arguments):
        shape = tuple(free if size == fuzz_cntk.FREE else size for size in x.shape)
        data = program.noise(key + 500, (len(lengths), 6, *shape))
        sequence = len(x.dynamic_axes) == 2
        feed[x] = [s[:n] for s, n in zip(data, lengths)] if sequence else data[:, 0].copy()
    return feed, lengths


def gap(got, wanted):
    if got.shape != wanted.shape:
        raise ValueError(f"the shape is {got.shape}, not {wanted.shape}")
    return np.abs(got - wanted).max(initial=0) / np.abs(wanted).max(initial=1)


def difference(root, module, net, feed, lengths, slopes, value):
    names = titles(root)[0]
    given = {x: torch.tensor(block(data), requires_grad=True) for x, data in feed.items()}
    keywords = {module.keywords[names[x]]: y for x, y in given.items()}
    keywords |= {x: torch.tensor(lengths) for x in module.keywords.values() if x not in keywords}
    net.zero_grad()
    y = net(**keywords)
    y = next(iter(y.values())) if isinstance(y, dict) else y
    if y.requires_grad:
        y.sum().backward()

    def gradient(x):
        return (torch.zeros_like(x) if x.grad is None else x.grad).numpy()

    cells = {p._cell: slopes[p] for p in root.parameters}
    gaps = [gap(y.detach().numpy(), block(value))]
    gaps += [gap(gradient(y), block(slopes[x])) for x, y in given.items()]
    for name, x in net.named_parameters():
        if x.requires_grad:
            gaps.append(gap(gradient(x), module.weights[name].arranged(cells.__getitem__)))
    return np.max(gaps)


def verdict(seed, show=False):
    program = fuzz_cntk.generate(seed)
    trials = []
    try:
        root = C.sin(program.scope[f"v{len(program.lines) - 1}"] * 0.9 + 0.2)
        wrt = [*root.arguments, *root.parameters]
        for trial in range(2):
            feed, lengths = feed_for(program, root, trial)
            slopes, value = root.grad(feed, wrt, [root.output])
            trials.append((feed, lengths, slopes if wrt[1:] else {wrt[0]: slopes}, value))
    except Exception:
        return "invalid", ""
    try:
        module, net, text = ported(root)
        if show:
            print(text)
        worst = np.max([difference(root, module, net, *trial) for trial in trials])
        found = ("agree", "") if worst <= TOLERANCE else ("disagree", f"off by {worst:.3g}")
    except Exception as error:
        if show:
            raise
        words = " ".join(str(error).split())
        refused = "cannot be written" in words or "fixed sizes" in words
        found = "refused" if refused else "disagree", f"{type(error).__name__}: {words[:200]}"
    return found[0], found[1] and f"{found[1]}\n    {'; '.join(program.lines)}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--count", type=int, default=200, help="graphs that CNTK can run")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--show", action="store_true", help="print the source")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    totals, seed = collections.Counter(), args.seed
    while totals.total() < args.count:
        kind, detail = verdict(seed, args.show)
        totals[kind] += kind != "invalid"
        if detail:
            print(f"seed {seed}: {kind}, {detail}", flush=True)
        seed += 1
    print(", ".join(f"{totals[kind]} {kind}" for kind in ("agree", "refused", "disagree")))
    return 1 if totals["disagree"] else 0


if __name__ == "__main__":
    sys.exit(main())
