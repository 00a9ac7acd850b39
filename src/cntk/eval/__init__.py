"""Measuring a metric over minibatches."""

from cntk._base.legacy import make_callable
from cntk.eval import evaluator
from cntk.eval.evaluator import Evaluator

make_callable(__name__)
