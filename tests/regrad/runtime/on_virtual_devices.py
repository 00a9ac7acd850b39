"""Run by test_devices.py, in a process that has four CPU devices. They stand in for GPUs."""

import json
import os

import numpy as np

import cntk as C
import ngraph as ng
import ngraph.transformers as ngt
from regrad.runtime import always_compile, compilations, devices


def homes(cell):
    return sorted(device.id for device in cell.buffer.devices())


def train(**tags):
    batch, width = ng.make_axis(6, "N"), ng.make_axis(3, "F")
    x = ng.placeholder([width, batch])
    with ng.metadata(**{"parallel": batch, **tags} if tags else {}):
        w = ng.variable([width], initial_value=np.float32([1, 2, 3]))
        y = ng.tanh(ng.dot(w, x))
        loss = ng.sum(y * y, out_axes=())
    update = ng.assign(w, w - 0.1 * ng.deriv(loss, w))
    transformer = ngt.make_transformer_factory("hetr", device="cpu")()
    step = transformer.computation([loss, y, update], x)
    data = np.linspace(-0.5, 0.5, 18).reshape(3, 6)
    results = [np.append(*step(data)[:2]).tolist() for _ in range(3)]
    return {
        "results": results,
        "homes": homes(transformer._store[w.tensor]),
        "exchanges": "all-reduce" in step._program.start()._program.as_text(),
        "weights": transformer.computation(w * 1.0)().tolist(),
    }


def step_on_default(w):
    x = C.input_variable(2)
    trainer = C.Trainer(None, C.reduce_sum(x * w), C.sgd([w], 1.0))
    trainer.train_minibatch({x: [[1, 1]]})
    compiled, address = compilations(), w._cell.buffer.unsafe_buffer_pointer()
    trainer.train_minibatch({x: [[1, 1]]})
    stayed = (compiled, address) == (compilations(), w._cell.buffer.unsafe_buffer_pointer())
    return [repr(C.use_default_device()), homes(w._cell), stayed, w.value.tolist()]


always_compile(True)
found = {"whole": train()}
always_compile(False)
found |= {
    "halves": train(device_id=("1", "2")),
    "uneven": train(device_id=(0, 1, 2, 7)),
}

devices._ACCELERATED = "cpu"
os.environ.update(REGRAD_WORLD_SIZE="8", REGRAD_RANK="6")
devices.forget_devices()
w = C.parameter(2, init=0)
found["all"] = list(map(repr, C.all_devices()))
found["by rank"] = step_on_default(w)
assert C.try_set_default_device(C.gpu(3))
found["chosen"] = step_on_default(w)
C.device.set_excluded_devices([C.gpu(3), C.gpu(2)])
found["excluded"] = step_on_default(w)
print(json.dumps(found))
