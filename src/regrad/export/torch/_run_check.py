"""Run by `check` in a new process, in the folder of a written model. It needs nothing of regrad."""

import json
import sys
from typing import Any
from unittest import mock

import numpy as np
import torch


def _listed(results: Any) -> list[Any]:
    return list(results.values()) if isinstance(results, dict) else [results]


def _gradients(model: Any, inputs: dict[str, Any], seeds: list[Any]) -> dict[str, Any]:
    """In float64, whatever the source casts to."""
    wide = {name: x.double() if x.is_floating_point() else x for name, x in inputs.items()}
    casts = dict.fromkeys(["float", "half"], torch.Tensor.double)
    types = dict.fromkeys(["float32", "float16"], torch.float64)
    with mock.patch.multiple(torch.Tensor, **casts), mock.patch.multiple(torch, **types):
        torch.set_default_dtype(torch.float64)
        results = _listed(model.double()(**wide))
    torch.set_default_dtype(torch.float32)
    terms = [(y * seed[tuple(map(slice, y.shape))]).sum() for y, seed in zip(results, seeds)]
    if (total := torch.stack(terms).sum()).requires_grad:
        total.backward()
    trained = ((name, x) for name, x in model.named_parameters() if x.requires_grad)
    return {name: torch.zeros_like(x) if x.grad is None else x.grad for name, x in trained}


def main() -> None:
    sys.path.insert(0, ".")
    load = __import__("model").load
    with open("trials.json", encoding="utf-8") as file:
        trials = json.load(file)
    given, found = np.load("given.npz"), dict[str, Any]()
    for number, keys in enumerate(trials):
        inputs = {name: torch.from_numpy(given[key]) for name, key in keys.items()}
        with torch.no_grad():
            outputs = _listed(load()(**inputs))
        seeds = [torch.from_numpy(given[f"{number} seed {i}"]) for i in range(len(outputs))]
        found |= {f"{number} output {i}": y for i, y in enumerate(outputs)}
        found |= {f"{number} gradient {k}": x for k, x in _gradients(load(), inputs, seeds).items()}
    np.savez("found.npz", **{name: x.detach().numpy() for name, x in found.items()})


if __name__ == "__main__":
    main()
