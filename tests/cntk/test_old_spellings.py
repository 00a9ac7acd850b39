import importlib
import sys

import pytest

import cntk as C

MOVED = {
    "blocks": ("LSTM", C.layers.LSTM),
    "learner": ("sgd", C.sgd),
    "trainer": ("Trainer", C.Trainer),
    "utils": ("ProgressPrinter", C.logging.ProgressPrinter),
    "models": ("Sequential", C.layers.Sequential),
    "persist": ("load_model", C.load_model),
    "distributed": ("Communicator", C.train.distributed.Communicator),
}


@pytest.mark.parametrize("module", MOVED)
def test_a_moved_module_works_with_one_warning(module, monkeypatch):
    monkeypatch.delitem(sys.modules, f"cntk.{module}", raising=False)
    monkeypatch.setitem(vars(C), module, vars(C).get(module))
    with pytest.warns(DeprecationWarning) as warnings:
        found = getattr(importlib.import_module(f"cntk.{module}"), MOVED[module][0])
    assert (found, len(warnings)) == (MOVED[module][1], 1)


def test_old_functions_work_with_a_warning():
    with pytest.warns(DeprecationWarning):
        assert C.input(3).shape == (3,)
    with pytest.warns(DeprecationWarning):
        assert C.eval(C.plus(1, 2)) == 3


def test_the_context_interface_says_how_to_get_it():
    with pytest.raises(NotImplementedError, match=r"cntk\.v1"):
        C.LocalExecutionContext("name")
