"""A trainer's checkpoint: a model file, and beside it the state of the learners and the workers."""

from __future__ import annotations

import contextlib
import io
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cntk._format import files, reader
from cntk._format.codec import Size, stored_bytes
from cntk._graph.primitive import primitives
from cntk.learners._distributed import BlockMomentum, DistributedLearner, local_checkpoint
from cntk.ops.functions import Function
from cntk.train._team import Team, random_primitives
from cntk.variables import Kind, Stored
from regrad.distributed.group import Group
from regrad.io.files import move, replacing, writable

Pair = tuple[Any, Any]  # the model and the rest, as paths or streams


def write(filename: Any, model: Mapping[str, Any], state: Mapping[str, Any]) -> None:
    """Two files cannot be replaced at once, so the second waits under a name that `find` knows."""
    path, data = os.fspath(filename), files.serialized(model)
    sums = {"ModelChecksum": Size(zlib.crc32(data)), "WeightsChecksum": _weights_checksum(model)}
    rest = files.serialized({**state, **sums})
    final, waiting = f"{path}.ckp", f"{path}.ckp.next"
    like = final if writable(final) else path
    if find(path)[1] == waiting:  # an earlier writer was stopped half-way
        move(waiting, final)
    with replacing(path) as first:
        first.write(data)
        first.flush()
        with replacing(waiting, like=like) as second:
            second.write(rest)
    move(waiting, final)


def _weights_checksum(model: Mapping[str, Any]) -> Size:
    """It outlasts saving the same parameters again, with other outputs or in another order."""
    weights = (
        x["value"] for x in model.get("inputs", ()) if list(Kind)[x["kind"]] is Kind.Parameter
    )
    return Size(sum(zlib.crc32(stored_bytes(np.asarray(x))) for x in weights))


def _matching_model(pair: Pair, state: Mapping[str, Any]) -> io.BytesIO:
    """The model's file, unless it is known to be another checkpoint's. CNTK wrote no checksums."""
    data = files.read_bytes(pair[0])
    stream = io.BytesIO(data)
    stream.name = pair[0] if isinstance(pair[0], str) else pair[0].name
    if "ModelChecksum" in state and state["ModelChecksum"] != zlib.crc32(data):
        if _weights_checksum(files.read_dictionary(stream)) != state.get("WeightsChecksum"):
            raise ValueError(
                f"{files.label(pair[0])} is not the model that was saved with "
                f"{files.label(pair[1])}. Copy both files of one checkpoint, or take the weights "
                "alone with the model's restore()."
            )
        stream.seek(0)
    return stream


def find(filename: Any) -> Pair:
    """The two files that belong together, even if their writer was stopped between them."""
    path = os.fspath(filename)
    waiting = f"{path}.ckp.next"
    if os.path.isfile(waiting) and os.path.isfile(path):
        with contextlib.suppress(ValueError):
            expected = files.read_dictionary(waiting).get("ModelChecksum")
            if expected == zlib.crc32(files.read_bytes(path)):
                return path, waiting
    return path, f"{path}.ckp"


def on_main(group: Group, action: Callable[[], Any]) -> Any:
    """Do something on rank 0, while the others wait. If it fails, it fails on all."""
    try:
        result = None if group.rank else action()
    except Exception as error:
        group.broadcast(f"{type(error).__name__}: {error}".encode())
        raise
    if problem := group.broadcast(b""):
        raise RuntimeError(f"Rank 0 has failed. {problem.decode()}")
    return result


def fetch(group: Group, filename: Any) -> Pair:
    """The files of rank 0, for workers that may not see its disk."""
    found = on_main(group, lambda: [files.read_bytes(x) for x in find(filename)])
    model, rest = (io.BytesIO(group.broadcast(data)) for data in found or (b"", b""))
    model.name, rest.name = os.fspath(filename), f"{os.fspath(filename)}.ckp"
    return model, rest


def save(
    filename: Any, model: Function, learners: Sequence[Any], team: Team | None, external: Any
) -> None:
    def finish(workers: Mapping[str, Any]) -> None:
        state = {
            "Version": Size(1),
            "Learners": [learner.create_checkpoint() for learner in learners],
            "ExternalState": external,
            "DistributedState": workers,
        }
        write(filename, model.serialize(), state)

    if team is None:
        finish({})
        return
    files.serialized(external)  # what cannot be saved fails before the others are involved
    team.settle()
    shared = team.group.share(files.serialized(_own_state(model, learners, external)))
    on_main(
        team.group, lambda: finish({str(i): files.read_dictionary(x) for i, x in enumerate(shared)})
    )


def _statistics(model: Function) -> list[Stored]:
    """Batch normalisation's running statistics, which each worker keeps for itself."""
    found = primitives(model._primitive, inside_blocks=True)
    inputs = [x for p in found if p.op == "BatchNormalization" for x in p.inputs[3:]]
    return [x for x in inputs if isinstance(x, Stored)]


def _own_state(model: Function, learners: Sequence[Any], external: Any) -> dict[str, Any]:
    streams = {
        p.uid: {key: Size(p.attributes.get(key, 0)) for key in ("rngSeed", "rngOffset")}
        for p in random_primitives(model)
    }
    return {
        "external_worker_state": external,
        "internal_worker_state": streams,
        # Another run of the script may give out other uids, so these go by their order.
        "streams": list(streams.values()),
        "statistics": [x.value for x in _statistics(model)],
        "learners": [x._own_state() if isinstance(x, BlockMomentum) else {} for x in learners],
    }


def restore(
    pair: Pair, model: Function, learners: Sequence[Any], team: Team | None
) -> dict[str, Any]:
    """Returns the external state. A checkpoint that does not fit changes nothing."""
    state = files.read_dictionary(pair[1])
    if not isinstance(state.get("Learners"), list):
        raise files.damaged(pair[1], "it holds no learners")
    if len(state["Learners"]) != len(learners):
        counts = f"{len(state['Learners'])} learners, and this trainer has {len(learners)}"
        raise ValueError(f"{files.label(pair[0])} was saved with {counts}.")
    saved_model = _matching_model(pair, state)
    workers = state.get("DistributedState") or {}
    own = workers.get(str(team.group.rank), {}) if team else {}
    # A failed restore must not end a block, so it is the local learners that are put back.
    locals_ = [getattr(x, "_local", x) for x in learners]
    before = [learner.create_checkpoint() for learner in locals_]
    try:
        for learner, saved in zip(locals_, state["Learners"]):
            learner.restore_from_checkpoint(local_checkpoint(saved))
        reader.restore(model, saved_model)
    except Exception:
        for learner, saved in zip(locals_, before):
            learner.restore_from_checkpoint(saved)
        raise
    for learner, saved in zip(learners, state["Learners"]):
        if isinstance(learner, DistributedLearner):
            learner.restore_from_checkpoint(saved)
    for learner, saved, part in zip(locals_, state["Learners"], own.get("learners", ())):
        if part:
            learner.restore_from_checkpoint({**local_checkpoint(saved), **part})
    for p, stream in zip(random_primitives(model), own.get("streams", ())):
        p.attributes.update(stream)
    for variable, value in zip(_statistics(model), own.get("statistics", ())):
        variable.value = value
    if team:
        team.restored()
    return dict(own.get("external_worker_state", state.get("ExternalState", {})))
