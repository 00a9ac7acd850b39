"""Write the states of a deep belief net's layers, and a data.pbtxt that lists them."""

from collections.abc import Sequence
from typing import Any

from deepnet import _command, _extraction
from deepnet._net import SPLITS


def ExtractRepresentations(
    model_file: Any,
    train_op_file: Any,
    layernames: Sequence[str],
    base_output_dir: str,
    memory: str = "100M",
) -> None:
    net = _extraction.prepare(model_file, train_op_file)
    net.SetUpData()

    def write(dataset: str, folder: str) -> None:
        net.WriteRepresentationToDisk(layernames, folder, memory, dataset)

    _extraction.write_data_set(net, layernames, base_output_dir, SPLITS, write, ("5G", "30G"))


def main(argv: list[str] | None = None) -> None:
    model, op, folder, *layers = _command.arguments(
        argv, "MODEL.pbtxt TRAIN.pbtxt FOLDER LAYER...", 4
    )
    ExtractRepresentations(model, op, layers, folder, "1G")


if __name__ == "__main__":
    _command.run(main)
