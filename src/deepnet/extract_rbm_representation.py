"""Write the states of a Boltzmann machine's layers, and a data.pbtxt that lists them."""

from collections.abc import Sequence
from typing import Any

from deepnet import _command, _extraction


def ExtractRepresentations(
    model_file: Any,
    train_op_file: Any,
    layernames: Sequence[str],
    base_output_dir: str,
    memory: str = "10G",
    datasets: Sequence[str] = ("validation", "test", "train"),
    gpu_mem: str = "2G",
    main_mem: str = "30G",
    data_proto: str | None = None,
) -> None:
    """An input layer's state is its reconstruction."""
    net = _extraction.prepare(model_file, train_op_file, data_proto)
    net.SetUpData()

    def write(dataset: str, folder: str) -> None:
        net.WriteRepresentationToDisk(layernames, folder, memory, dataset, input_recon=True)

    limits = gpu_mem, main_mem
    _extraction.write_data_set(net, layernames, base_output_dir, datasets, write, limits, True)


def main(argv: list[str] | None = None) -> None:
    usage = 'CHECKPOINT TRAIN.pbtxt "LAYER..." FOLDER [GPU_MEMORY [MAIN_MEMORY [DATA.pbtxt]]]'
    model, op, layers, folder, *rest = _command.arguments(argv, usage, 4, 7)
    options: dict[str, Any] = dict(zip(("gpu_mem", "main_mem", "data_proto"), rest))
    ExtractRepresentations(model, op, layers.split(), folder, **options)


if __name__ == "__main__":
    _command.run(main)
