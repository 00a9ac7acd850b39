"""First-order update rules, without hidden state."""

from regrad.optim.conditioning import add_decay, clip_elements, clip_norm, shrink
from regrad.optim.rules import (
    adadelta,
    adagrad,
    adam,
    adamax,
    fsadagrad,
    late_rate_momentum,
    late_rate_nesterov,
    momentum,
    momentum_rmsprop,
    nesterov,
    rmsprop,
    rprop,
    sgd,
)
