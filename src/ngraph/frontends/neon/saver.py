"""Saving and restoring all the state that a computation uses."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon.saverfile import SaverFile


def get_root_ops(computation: Any) -> list[Any]:
    """The results of a computation, or the ops in a dict or list."""
    computation = getattr(computation, "comp_func", computation)
    computation = getattr(computation, "computation_op", computation)
    if isinstance(computation, ng.ComputationOp):
        return computation.values
    if isinstance(computation, Mapping):
        return [ng.as_op(computation[key]) for key in sorted(computation)]
    if not isinstance(computation, ng.Op | list | tuple):
        fix = "Pass a computation, or a dict of ops."
        raise refuse(f"There are no tensors in {computation!r}.", fix=fix)
    return list(ng.as_ops([computation] if isinstance(computation, ng.Op) else computation))


def _stored_tensors(computation: Any) -> list[Any]:
    tensors = {op.tensor for op in ng.Op.ordered_ops(get_root_ops(computation))}
    kept = (x for x in tensors if x.is_input and not x.is_placeholder)
    return sorted(kept, key=lambda x: x.serial)


def _keys(tensors: list[Any], arrays: Mapping[str, np.ndarray]) -> dict[Any, str]:
    """Which key of a file belongs to each tensor.

    Tensors that asked for one name, as all unnamed ones in a scope do, are told apart by a counter
    whose values depend on the library. They do rise in the order the tensors were made, so equally
    many of one shape are paired in that order.
    """
    followers = [x for x in tensors if hasattr(x, "named_after")]
    groups: dict[tuple[str, tuple[int, ...]], list[Any]] = defaultdict(list)
    for x in tensors:
        if not hasattr(x, "named_after"):
            groups[x.asked_name, x.axes.lengths].append(x)
    asked = {name for name, _ in groups}
    offers: dict[tuple[str, tuple[int, ...]], list[tuple[int, str]]] = defaultdict(list)
    for key, array in arrays.items():
        numbered = None if key in asked else re.fullmatch(r"(.*)_(\d+)", key)
        stem, number = (numbered[1], int(numbered[2])) if numbered else (key, -1)
        offers[stem, array.shape].append((number, key))
    keys: dict[Any, str] = {}
    for group, members in groups.items():
        offered = [key for _, key in sorted(offers[group])]
        if len(offered) == len(members):
            keys.update(zip(members, offered))
        elif len(offered) == 1 and all(hasattr(x, "counts_steps") for x in members):
            keys.update(dict.fromkeys(members, offered[0]))  # The original's Adam has one count.
        elif len(offered) > len(members) and any(x.name not in offered for x in members):
            problem = f"The file has {len(offered)} arrays that could be these {len(members)}."
            fix = (
                "Restore with the computation that was saved, or name the tensors as in the file: "
            )
            raise refuse(problem, members, fix + ", ".join(offered))
    taken = set(keys.values())
    for x in followers:
        leader, suffix = x.named_after
        keys[x] = x.name.removesuffix(leader.name + suffix) + keys.get(leader, leader.name) + suffix
        keys[x] = keys[x] if keys[x] in arrays else x.name
    unmatched = {x: x.name for x in tensors if x not in keys and x.name not in taken}
    return {x: key for x, key in (keys | unmatched).items() if key in arrays}


class Saver:
    """Writes the variables, running statistics and optimizer state, and reads them back."""

    def __init__(self) -> None:
        self._source: tuple[Any, Any] = None, None
        self._target: tuple[Any, Any, Any] = None, None, None
        self._values: dict[Any, np.ndarray] = {}

    def setup_save(self, transformer: Any, computation: Any) -> None:
        get_root_ops(computation)
        self._source = transformer, computation

    def save(
        self,
        filename: Any,
        compress: bool = False,
        transformer: Any = None,
        computation: Any = None,
    ) -> None:
        """Write `filename`.npz. What is left out comes from `setup_save`."""
        transformer, computation = _filled((transformer, computation), self._source, "setup_save")
        values = {
            x.name: transformer.get_tensor_view_value(x) for x in _stored_tensors(computation)
        }
        SaverFile(filename).write_values(values, compress)
        self._source = transformer, computation

    def setup_restore(self, transformer: Any, computation: Any, filename: Any) -> None:
        """Read the file, and match its arrays to the tensors."""
        arrays, tensors = SaverFile(filename).read_values(), _stored_tensors(computation)
        keys = _keys(tensors, arrays)
        if tensors and not keys:
            raise refuse(
                f"{filename} has none of the model's tensors. It has names such as "
                f"{next(iter(arrays), None)}, and the model {tensors[0].name}.",
                fix="Names are numbered through a process. Build the layers in the order that the "
                "saving program did, and only once, or give each a name.",
            )
        for x, key in keys.items():
            if arrays[key].shape != x.axes.lengths:
                problem = f"{key} has the shape {arrays[key].shape} in {filename}."
                raise refuse(problem, [x], "Build the model with the sizes that it was saved with.")
        if missing := [x.name for x in tensors if x not in keys]:
            warnings.warn(
                f"{filename} lacks {', '.join(missing)}; they keep their values.", stacklevel=2
            )
        self._values = {x: arrays[key] for x, key in keys.items()}
        self._target = transformer, computation, filename

    def restore(
        self, transformer: Any = None, computation: Any = None, filename: Any = None
    ) -> None:
        """Set the tensors. What is left out comes from `setup_restore`."""
        given = transformer, computation, filename
        target = _filled(given, self._target, "setup_restore")
        if any(x is not None for x in given):
            self.setup_restore(*target)
        target[0].set_tensor_values(self._values)


def _filled(given: tuple[Any, ...], earlier: tuple[Any, ...], setup: str) -> list[Any]:
    found = [old if new is None else new for new, old in zip(given, earlier)]
    if any(x is None for x in found):
        raise refuse("The saver is not set up.", fix=f"Call {setup}, or pass its arguments here.")
    return found
