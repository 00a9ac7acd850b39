"""Fit NIST's certified nonlinear regression problems with the engine's Levenberg-Marquardt.

    python conformance/nist_strd.py FOLDER [--min 52]

FOLDER holds the 27 .dat files of NIST's Statistical Reference Datasets for nonlinear regression
(https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml). Each is fitted from both of its starts,
in float64 and with the same settings. A start passes if every parameter is right to four digits.
"""

import argparse
import ast
import re
import sys
from pathlib import Path

import numpy as np

from regrad import ops, solvers
from regrad.graph import Cell, argument, constant
from regrad.runtime import Program

FUNCTIONS = {"exp": ops.exp, "log": ops.log, "sin": ops.sin, "cos": ops.cos, "arctan": ops.atan}
OPERATORS = {
    ast.Add: ops.add,
    ast.Sub: ops.subtract,
    ast.Mult: ops.multiply,
    ast.Div: ops.divide,
    ast.Pow: ops.power,
}


def read(path):
    """The residual's formula, a row of (start, start, answer) for each parameter, and the data."""
    text = path.read_text()
    left, right = re.search(r"^ *(y|log\[y\]) *=(.*?)\+ *e *$", text, re.M | re.S).groups()
    formula = " ".join(f"({right}) - {left}".replace("[", "(").replace("]", ")").split())
    table = np.array(re.findall(r"^ *b\d+ *= *(\S+) +(\S+) +(\S+) +\S+ *$", text, re.M), float)
    header, *rows = text.rpartition("Data:")[2].strip().splitlines()
    return formula, table, dict(zip(header.split(), np.loadtxt(rows).T.copy()))


def build(tree, names):
    if isinstance(tree, ast.Constant):
        return constant(tree.value, float)
    if isinstance(tree, ast.Name):
        return names[tree.id]
    if isinstance(tree, ast.UnaryOp):
        return ops.negative(build(tree.operand, names))
    if isinstance(tree, ast.Call):
        return FUNCTIONS[tree.func.id](build(tree.args[0], names))
    return OPERATORS[type(tree.op)](build(tree.left, names), build(tree.right, names))


def fit(formula, start, data, iterations, scaled):
    cells = [Cell(value) for value in start]
    state = [Cell(1.0), Cell(0.0), Cell(np.zeros(len(start)))]
    weights = [cell.read() for cell in cells]
    names = {f"b{i}": x for i, x in enumerate(weights, 1)} | {"pi": constant(np.pi)}
    columns = [argument(x.shape, x.dtype) for x in data.values()]
    tree = ast.parse(formula, mode="eval").body
    residuals = solvers.Residuals(
        lambda row: build(tree, names | dict(zip(data, row))), weights, columns
    )
    step = solvers.levenberg_marquardt(
        residuals, *(cell.read() for cell in state), constant(2.0), scaled=scaled
    )
    updates = dict(zip(cells + state, [*step.weights, step.damping, step.decay, step.scales]))
    program = Program(columns, [step.moved], updates)
    count = 0
    while count < iterations and program(*data.values())[0]:
        count += 1
    return np.array([cell.value for cell in cells]), count


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--min", type=int, default=52, help="starts that must pass")
    parser.add_argument("--iterations", type=int, default=10000)
    parser.add_argument("--scaled", action="store_true", help="scale the damping by parameter")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.dat"))
    if not paths:
        parser.error(f"{args.folder} holds no .dat files")
    passed = 0
    for path in paths:
        formula, table, data = read(path)
        for start in (0, 1):
            found, count = fit(formula, table[:, start], data, args.iterations, args.scaled)
            digits = -np.log10(max(np.max(np.abs(found / table[:, 2] - 1)), 1e-11))
            passed += digits >= 4
            verdict = "" if digits >= 4 else "  FAIL"
            print(f"{path.stem:10} start {start + 1} {digits:5.1f} digits {count:6} steps{verdict}")
    print(f"{passed} of {2 * len(paths)} starts reach four digits")
    return 0 if passed >= args.min else 1


if __name__ == "__main__":
    sys.exit(main())
