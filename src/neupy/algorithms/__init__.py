"""Optimizers for networks of layers, and the networks that learn without gradients."""

from neupy.algorithms.associative.hebb import HebbRule
from neupy.algorithms.associative.instar import Instar
from neupy.algorithms.associative.kohonen import Kohonen
from neupy.algorithms.associative.oja import Oja
from neupy.algorithms.competitive.art import ART1
from neupy.algorithms.competitive.growing_neural_gas import (
    GrowingNeuralGas,
    NeuralGasGraph,
    NeuronNode,
)
from neupy.algorithms.competitive.lvq import LVQ, LVQ2, LVQ3, LVQ21
from neupy.algorithms.competitive.sofm import SOFM
from neupy.algorithms.gd.adadelta import Adadelta
from neupy.algorithms.gd.adagrad import Adagrad
from neupy.algorithms.gd.adam import Adam
from neupy.algorithms.gd.adamax import Adamax
from neupy.algorithms.gd.base import BaseOptimizer, GradientDescent
from neupy.algorithms.gd.conjgrad import ConjugateGradient
from neupy.algorithms.gd.hessdiag import HessianDiagonal
from neupy.algorithms.gd.hessian import Hessian
from neupy.algorithms.gd.leak_step import LeakStepAdaptation
from neupy.algorithms.gd.lev_marq import LevenbergMarquardt
from neupy.algorithms.gd.momentum import Momentum
from neupy.algorithms.gd.quasi_newton import QuasiNewton
from neupy.algorithms.gd.regularizers import define_regularizer, l1, l2, maxnorm
from neupy.algorithms.gd.rmsprop import RMSProp
from neupy.algorithms.gd.rprop import RPROP, IRPROPPlus
from neupy.algorithms.gd.step_updates import exponential_decay, polynomial_decay, step_decay
from neupy.algorithms.memory.bam import DiscreteBAM
from neupy.algorithms.memory.cmac import CMAC
from neupy.algorithms.memory.discrete_hopfield_network import DiscreteHopfieldNetwork
from neupy.algorithms.rbfn.grnn import GRNN
from neupy.algorithms.rbfn.pnn import PNN
from neupy.algorithms.rbm import RBM
from neupy.releases import older as _older

_ONLY_IN_06 = """MinibatchGradientDescent Quickprop RBFKMeans Perceptron LMS ModifiedRelaxation
DynamicallyAveragedNetwork WeightDecay WeightElimination MaxNormRegularization StepDecay
SearchThenConverge ErrDiffStepUpdate LinearSearch""".split()


def __getattr__(name: str) -> type:
    if name not in _ONLY_IN_06:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_older("algorithms"), name)
