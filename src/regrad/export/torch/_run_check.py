"""Run by `check` in a new process, in the folder of a written model. It needs nothing of regrad."""

import json
import sys

import numpy as np
import torch


def main() -> None:
    sys.path.insert(0, ".")
    model = __import__("model").load()
    with open("trials.json", encoding="utf-8") as file:
        trials = json.load(file)
    given, found = np.load("given.npz"), {}
    for number, trial in enumerate(trials):
        arrays = {name: torch.from_numpy(given[key]) for name, key in trial["inputs"].items()}
        model.zero_grad()
        results = model(**arrays)
        total = torch.zeros(())
        for index, y in enumerate(results.values() if isinstance(results, dict) else [results]):
            found[f"{number} output {index}"] = y.detach().numpy()
            if y.requires_grad:
                seed = torch.from_numpy(given[f"{number} seed {index}"])
                total = total + (y * seed[tuple(map(slice, y.shape))]).sum()
        if total.requires_grad:
            total.backward()
        for name, x in model.named_parameters():
            if x.requires_grad:
                slope = torch.zeros_like(x) if x.grad is None else x.grad
                found[f"{number} gradient {name}"] = slope.numpy().copy()
    np.savez("found.npz", **found)


if __name__ == "__main__":
    main()
