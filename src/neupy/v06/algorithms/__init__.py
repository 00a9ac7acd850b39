"""The models of 0.6. Each derives from its namesake in 0.8, if there is one."""

from neupy.algorithms import (
    DiscreteBAM,
    DiscreteHopfieldNetwork,
    LeakStepAdaptation,
    NeuralGasGraph,
    NeuronNode,
)
from neupy.v06.algorithms.addons import (
    ErrDiffStepUpdate,
    LinearSearch,
    MaxNormRegularization,
    SearchThenConverge,
    StepDecay,
    WeightDecay,
    WeightElimination,
)
from neupy.v06.algorithms.classic import (
    ART1,
    CMAC,
    GRNN,
    LVQ,
    LVQ2,
    LVQ3,
    LVQ21,
    PNN,
    RBM,
    SOFM,
    GrowingNeuralGas,
    HebbRule,
    Instar,
    Kohonen,
    Oja,
)
from neupy.v06.algorithms.ensemble import DynamicallyAveragedNetwork
from neupy.v06.algorithms.first_order import (
    RPROP,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    GradientDescent,
    IRPROPPlus,
    MinibatchGradientDescent,
    Momentum,
    Quickprop,
    RMSProp,
)
from neupy.v06.algorithms.kmeans import RBFKMeans
from neupy.v06.algorithms.linear import LMS, ModifiedRelaxation, Perceptron
from neupy.v06.algorithms.second_order import (
    ConjugateGradient,
    Hessian,
    HessianDiagonal,
    LevenbergMarquardt,
    QuasiNewton,
)
