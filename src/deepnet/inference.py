"""Fill in missing inputs with a Boltzmann machine or a deep belief net."""

from collections.abc import Sequence
from typing import Any

from deepnet import _extraction


def DoInference(
    model_file: Any,
    train_op_file: Any,
    base_output_dir: str,
    layernames: Sequence[str],
    layernames_to_unclamp: Sequence[str],
    memory: str = "1G",
    method: str = "gibbs",
    steps: int = 10,
    datasets: Sequence[str] = ("validation", "test"),
    gpu_mem: str = "2G",
    main_mem: str = "30G",
    data_proto: str | None = None,
) -> None:
    """Write the layers' states after some "gibbs" or "mf" sweeps, and a data.pbtxt for them."""
    net = _extraction.prepare(model_file, train_op_file, data_proto)
    net.SetUpData(skip_layernames=layernames_to_unclamp)

    def write(dataset: str, folder: str) -> None:
        net.Inference(steps, layernames, layernames_to_unclamp, folder, memory, dataset, method)

    _extraction.write_data_set(
        net, layernames, base_output_dir, datasets, write, (gpu_mem, main_mem)
    )
