"""Where 0.6.5 kept its names. Programs import from there, and pickles name those places."""

import functools
import sys
from types import ModuleType
from typing import Any

import neupy
from neupy.algorithms.base import ErrorHistoryList
from neupy.algorithms.utils import parameter_values, setup_parameter_updates, shuffle
from neupy.layers.utils import iter_parameters
from neupy.utils import dimshuffle
from neupy.v06 import (
    algorithms,
    architectures,
    datasets,
    errors,
    init,
    layers,
    plots,
    storage,
    theano,
    utils,
)
from neupy.v06.algorithms import addons, base, constructor, linear, second_order
from neupy.v06.layers import connections, images, recurrent, wiring

_ALGORITHMS = """base constructor utils rbm gd gd.base gd.lev_marq gd.quasi_newton gd.conjgrad
gd.hessian gd.hessdiag gd.rprop gd.quickprop gd.momentum gd.adadelta gd.adagrad gd.rmsprop gd.adam
gd.adamax ensemble ensemble.dan regularization regularization.base regularization.weight_decay
regularization.weight_elimination regularization.max_norm step_update step_update.base
step_update.step_decay step_update.search_then_converge step_update.errdiff step_update.leak_step
step_update.linear_search memory memory.bam memory.cmac memory.discrete_hopfield_network associative
associative.oja associative.hebb associative.instar associative.kohonen competitive competitive.sofm
competitive.art competitive.lvq competitive.growing_neural_gas rbfn rbfn.pnn rbfn.grnn
rbfn.rbf_kmeans linear linear.base linear.lms linear.modify_relaxation linear.perceptron"""
_LAYERS = """base input activations convolutions pooling stochastic normalization merge reshape
embedding recurrent utils connections connections.base connections.graph connections.utils"""


def _public(module: ModuleType) -> dict[str, Any]:
    found = vars(module).items()
    names = getattr(module, "__all__", None) or [
        name for name, x in found if not name.startswith("_") and not isinstance(x, ModuleType)
    ]
    return {name: getattr(module, name) for name in names}


def _named(*values: Any) -> dict[str, Any]:
    return {x.__name__: x for x in values}


@functools.cache
def contents() -> dict[str, dict[str, Any]]:
    """The names in each module of 0.6.5, parents first."""
    for_algorithms = _public(algorithms) | _named(
        *(base.BaseNetwork, base.iter_until_converge, ErrorHistoryList, linear.BaseLinearNetwork),
        *(constructor.ConstructibleNetwork, second_order.psb, second_order.sr1),
        *(addons.SingleStepConfigurable, addons.WeightUpdateConfigurable),
        *(parameter_values, setup_parameter_updates, shuffle),
    )
    for_layers = _public(layers) | _named(
        *(connections.BaseConnection, connections.LayerConnection, connections.ParallelConnection),
        *(connections.extract_connection, connections.is_sequential, wiring.LayerGraph),
        *(connections.preformat_layer_shape, images.BasePooling, recurrent.BaseRNNLayer),
        *(layers.base.create_shared_parameter, dimshuffle, iter_parameters),
    )
    tops = (algorithms, architectures, datasets, init, layers, plots, storage, utils)
    found = {x.__name__.replace(".v06", ""): _public(x) for x in tops}
    found["neupy.init"] |= _named(init.UninitializedException, init.identify_fans)
    found |= {f"neupy.algorithms.{name}": for_algorithms for name in _ALGORITHMS.split()}
    found |= {f"neupy.layers.{name}": for_layers for name in _LAYERS.split()}
    found["neupy.utils"] |= {"theano_random_stream": theano.refused("theano_random_stream")}
    found["neupy.datasets.reber"] = _public(datasets)
    found["neupy.architectures.alexnet"] = _named(architectures.SliceChannels)
    return found | {"neupy.algorithms.gd.errors": _public(errors)}


def install() -> None:
    """Put these modules in the places of 0.8's, which stay alive underneath them."""
    for name, names in contents().items():
        parent, _, last = name.rpartition(".")
        module, newer = ModuleType(name), sys.modules.get(name)
        if newer is not None and parent != "neupy":
            vars(module).update({x: y for x, y in vars(newer).items() if not x.startswith("__")})
        vars(module).update(names, __path__=getattr(newer, "__path__", []), __all__=list(names))
        if last not in contents().get(parent, ()):
            setattr(sys.modules[parent], last, module)
        sys.modules[name] = module
    neupy.__version__ = "0.6.5"
    theano.install()


def admitted(module: str, name: str) -> Any:
    """What a stored model may name: classes and losses, and inert stand-ins for Theano's parts."""
    inert = ("builtins.slice", "__builtin__.slice", "numpy.random.__RandomState_ctor")
    if module.partition(".")[0] == "theano" or f"{module}.{name}" in inert:
        return theano.stored_class(name)
    if module == "numpy" and name.rstrip("0123456789") in ("float", "int", "uint", "bool_"):
        return theano.stored_class(name)
    return _stored_names().get((module, name))


@functools.cache
def _stored_names() -> dict[tuple[str, str], Any]:
    losses = _public(errors).values()
    places = {
        (module, name): x
        for module, names in contents().items()
        for name, x in names.items()
        if isinstance(x, type) or x in losses
    }
    own = [*places.values(), utils.Shared, utils.AttributeKeyDict, connections.restore_connection]
    return places | {(x.__module__, x.__name__): x for x in own}
