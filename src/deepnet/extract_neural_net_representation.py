"""Write the states of a feed-forward net's layers, and a data.pbtxt that lists them."""

from collections.abc import Sequence
from typing import Any

from deepnet import _command, _extraction


def ExtractRepresentations(
    model_file: Any,
    train_op_file: Any,
    layernames: Sequence[str],
    base_output_dir: str,
    memory: str = "100M",
    skip_outputs: bool = True,
    datasets: Sequence[str] = ("test",),
    gpu_mem: str = "2G",
    main_mem: str = "30G",
) -> None:
    net = _extraction.prepare(model_file, train_op_file)
    net.SetUpData(skip_outputs=skip_outputs)

    def write(dataset: str, folder: str) -> None:
        net.WriteRepresentationToDisk(layernames, folder, memory, dataset)

    _extraction.write_data_set(
        net, layernames, base_output_dir, datasets, write, (gpu_mem, main_mem)
    )


def main(argv: list[str] | None = None) -> None:
    model, op, folder, *layers = _command.arguments(
        argv, "CHECKPOINT TRAIN.pbtxt FOLDER LAYER...", 4
    )
    ExtractRepresentations(model, op, layers, folder, "1G", datasets=["validation", "test"])


if __name__ == "__main__":
    _command.run(main)
