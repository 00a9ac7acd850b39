"""What can be seen of a GPU without one: JAX lowers a program for CUDA on any machine."""

import functools
import runpy
from pathlib import Path

import jax
import pytest

import cntk
from regrad.runtime import always_compile
from regrad.xla import executable, tuning
from regrad.xla.kernels import correlation
from regrad.xla.settings import numerics
from regrad.xla.trace import trace

WORKLOADS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "workloads.py"))


class Reached(Exception):
    pass


def stop(graph, *_):
    raise Reached(graph)


@pytest.mark.parametrize("name", WORKLOADS["STEPS"])
def test_each_workload_lowers_for_cuda_without_a_call_to_the_host(name, monkeypatch):
    always_compile(True)
    monkeypatch.setattr(executable, "Executable", stop)
    monkeypatch.setattr(correlation, "_on_cpu", lambda: False)
    batch = WORKLOADS["cntk_batch"](name, *WORKLOADS["DATA"][name]()[0])
    with pytest.raises(Reached) as reached:
        WORKLOADS[name](cntk)(*batch)

    graph = reached.value.args[0]
    step = jax.jit(functools.partial(trace, tuning.tuned(graph, on_one_cpu=False)))
    with numerics():
        traced = step.trace(*(jax.ShapeDtypeStruct(*x.type) for x in graph.parameters))
        lowered = traced.lower(lowering_platforms=("cuda",))
    assert [(x.shape, x.dtype) for x in lowered.out_info] == [x.type for x in graph.outputs]
    assert "custom_call" not in lowered.as_text()
