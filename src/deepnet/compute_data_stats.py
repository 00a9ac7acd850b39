"""Write the mean and standard deviation of some data, for layers with `normalize`."""

import numpy as np

from deepnet import _command, _files
from deepnet.datahandler import DataSet
from regrad.io.arrays import write_npz


def main(argv: list[str] | None = None) -> None:
    usage = "DATA.pbtxt STATS.npz NAME [ROWS_AT_A_TIME | all]"
    listing, output, name, *rest = _command.arguments(argv, usage, 3, 4)
    table = DataSet(listing).table(name, mapped=True)
    output = output.removesuffix(".npz") + ".npz"
    for path in table.paths:
        _files.keep_apart(output, path)
    each = table.size if rest == ["all"] else max(int(rest[0]), 1) if rest else 1000
    pieces = [np.arange(at, min(at + each, table.size)) for at in range(0, table.size, each)]
    mean = sum(table.rows(piece).sum(0, np.float64) for piece in pieces) / table.size
    std = np.sqrt(sum(np.square(table.rows(piece) - mean).sum(0) for piece in pieces) / table.size)
    # A constant column gets the others' average, so that dividing by it is harmless.
    write_npz(output, {"mean": mean, "std": np.where(std == 0, std.mean(), std)})


if __name__ == "__main__":
    _command.run(main)
