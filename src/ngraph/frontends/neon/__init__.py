"""neon: layers, optimizers, data and a training loop on top of the graph."""

from ngraph import make_axes
from ngraph.frontends.neon.activation import (
    Explin,
    Identity,
    Logistic,
    Normalizer,
    Rectlin,
    Rectlinclip,
    Softmax,
    Tanh,
)
from ngraph.frontends.neon.argparser import NgraphArgparser
from ngraph.frontends.neon.arrayiterator import ArrayIterator, SequentialArrayIterator
from ngraph.frontends.neon.axis import ax, is_shadow_axis
from ngraph.frontends.neon.callbacks import (
    Callback,
    CallbackContainer,
    CallbackPhase,
    LossCallback,
    ProgressCallback,
    RunTimerCallback,
    TrainCostCallback,
    TrainLoggerCallback,
    loop_eval,
    loop_train,
    make_default_callbacks,
)
from ngraph.frontends.neon.data import (
    CIFAR10,
    CIFAR100,
    IMDB,
    MNIST,
    PTB,
    TSP,
    Librispeech,
    Shakespeare,
)
from ngraph.frontends.neon.initializer import (
    ConstantInit,
    GaussianInit,
    GlorotInit,
    KaimingInit,
    UniformInit,
    XavierInit,
)
from ngraph.frontends.neon.layer import *
from ngraph.frontends.neon.model import (
    BoundComputation,
    Container,
    Parallel,
    ResidualModule,
    Sequential,
    make_bound_computation,
)
from ngraph.frontends.neon.optimizer import (
    Adagrad,
    Adam,
    GradientDescentMomentum,
    LearningRateOptimizer,
    Optimizer,
    RMSProp,
    clip_gradient_norm,
    clip_gradient_value,
    clip_weight_value,
    get_learning_rate_policy_callback,
)
from ngraph.frontends.neon.saver import Saver, get_root_ops
from ngraph.frontends.neon.saverfile import SaverFile
