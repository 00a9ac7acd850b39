"""The spellings that give away which release a program was written for."""

import functools
import re

# Signs of a release: a module or a name imported from it, "name()", ".attribute", and
# "function(keyword=)". Those of the usual releases outvote the others.
SIGNS = {
    "python 2": r"(xrange|raw_input|basestring|execfile|unichr)\(\)|\.(has_key|iterkeys|itervalues)"
    r"|(cPickle|cStringIO|StringIO\.|urllib2|ConfigParser\.|Tkinter|__builtin__)[\w.*]*"
    r"|\.?itertools\.i(zip|map|filter)|\.?sys\.maxint",
    "cntk 1.5": r"\.?((Local|Deferred)ExecutionContext|SGDParams|CNTKTextFormatReader|UCIFastReader"
    r"|LazyInputReader|(sparse_)?input_numpy|get_new_context)(\(\))?"
    r"|cntk\.(context|reader|sgd\.|ops\.cntk[12])[\w.*]*",
    "cntk beta": r"cntk\.(learner|utils|blocks|models|persist|graph|trainer)(\.[\w.*]+)?"
    r"|\.?(placeholder_variable|adam_sgd|get_train_loss|get_train_eval_criterion|LayerStack"
    r"|text_format_minibatch_source)(\(\))?|Trainer\(loss, metric\)|\.(C|cntk)\.(learner|blocks)"
    r"|cntk\.ops\.(cross_entropy_with_softmax|classification_error|squared_error|past_value)"
    r"|(Minibatch|)Source\(epoch_size=\)",
    "cntk 2.7": r"\.sequence\.input_variable|\.?learning_parameter_schedule\w*(\(\))?",
    "neupy 0.6": r"theano[\w.]*|neupy\.(environment|estimators|layers\.connections)[\w.*]*"
    r"|[A-Z]\w*\((error|connection|addons|epoch_end_signal|train_end_signal|ignore_border"
    r"|hid_init|gating_layer_index)=\)|train\((input_train|target_train|input_test|summary"
    r"|epsilon)=\)|\w+\(batch_size=(all|full)\)|\w+\(show_epoch=\d+ times?\)"
    r"|Convolution\(padding=(half|full)\)"
    r"|(GradientDescent|Momentum|Adam|Adamax|Adagrad|Adadelta|RMSProp|I?RPROP(Plus)?|Hessian\w*"
    r"|QuasiNewton|ConjugateGradient|LevenbergMarquardt)\(sizes\)"
    r"|\.?(MinibatchGradientDescent|Quickprop|RBFKMeans|ModifiedRelaxation|WeightElimination"
    r"|DynamicallyAveragedNetwork|MaxNormRegularization|SearchThenConverge|ErrDiffStepUpdate"
    r"|LeakStepAdaptation|ResidualConnection|ParameterBasedLayer|error_plot|layer_structure)"
    r"(\(\))?|\.(algorithms\.(Perceptron|LMS|WeightDecay|StepDecay|LinearSearch)|layers\.Step"
    r"|architectures\.alexnet|architecture|prediction_error|train_errors|validation_errors"
    r"|errors\.(last|previous)|disable_training_state)",
    "neupy 0.8": r"tensorflow[\w.*]*|neupy\.tf"
    r"|(GradientDescent|Momentum|Adam|Adamax|Adagrad|Adadelta"
    r"|RMSProp|I?RPROP(Plus)?|Hessian\w*|QuasiNewton|ConjugateGradient|LevenbergMarquardt)"
    r"\((loss|network|signals|regularizer|target)=\)|\w+\(n_units=\)"
    r"|Convolution\(padding=(same|SAME)\)|\.(utils\.reproducible|algorithms\.(l1|l2|maxnorm"
    r"|\w+_decay|BaseOptimizer)|layers\.(parallel|repeat|Identity|GroupNorm|DropBlock"
    r"|Deconvolution)|errors\.(train|valid)|plot_errors)",
}


@functools.cache
def _pattern() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<_{index}>{x})" for index, x in enumerate(SIGNS.values())))


def release_of(word: str) -> str:
    found = _pattern().fullmatch(word)
    return list(SIGNS)[int(str(found.lastgroup)[1:])] if found else ""
