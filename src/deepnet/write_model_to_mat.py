"""Write a checkpoint's parameters as a MATLAB file."""

import scipy.io

from deepnet import _command, _files, util
from regrad.io.files import replacing


def Convert(model_file: str, output_file: str) -> None:
    """The variables are called LAYER_PARAMETER and NODE1_NODE2_PARAMETER."""
    _files.keep_apart(output_file, model_file)
    model = util.ReadModel(model_file)
    parts = [(x.name, x) for x in model.layer] + [(f"{x.node1}_{x.node2}", x) for x in model.edge]
    arrays = {f"{name}_{p.name}": util.ParameterAsNumpy(p) for name, x in parts for p in x.param}
    with replacing(output_file) as stream:
        scipy.io.savemat(stream, arrays)


def main(argv: list[str] | None = None) -> None:
    Convert(*_command.arguments(argv, "CHECKPOINT OUTPUT.mat", 2, 2))


if __name__ == "__main__":
    _command.run(main)
