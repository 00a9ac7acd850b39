"""Layers, losses and update rules written by the user.

``tf`` is the array namespace that NeuPy's own utilities use, so these cases import nothing else.
"""

from neupy_kit import dense, fit, mlp

from neupy import algorithms, layers, utils
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.utils import tf_utils

tf = tf_utils.tf


class Softsign(layers.Linear):
    def activation_function(self, value):
        return value / (1 + abs(value))


class Gain(layers.BaseLayer):
    def create_variables(self, input_shape):
        self.gain = self.variable(value=1.5, name="gain", shape=(input_shape[-1],))

    def get_output_shape(self, input_shape):
        return input_shape

    def output(self, value, **kwargs):
        return self.gain * value - 0.1 * value[:, :1] ** 2


def case_layers_and_loss_from_operators():
    def network():
        return layers.join(
            layers.Input(3), dense(Softsign, 3, 4, 1), Gain(), dense(layers.Linear, 4, 1, 2)
        )

    def blend(expected, predicted):
        return objectives.mse(expected, predicted) + 0.5 * objectives.mae(expected, predicted)

    return {
        "adam": fit(algorithms.Adam(network(), step=0.03, loss=blend), epochs=5),
    }


class LeakyStep(BaseOptimizer):
    """Descent whose step follows the length of a running mean of the gradient."""

    def init_train_updates(self):
        parameters = [v for v in self.network.variables.values() if v.trainable]
        slope = utils.make_single_vector(tf.gradients(self.variables.loss, parameters))
        memory = tf.Variable(tf.zeros([self.network.n_parameters]))
        remembered = 0.7 * memory + 0.3 * slope
        moved = utils.make_single_vector(parameters) - self.step * slope
        resized = self.step * (1 + 0.2 * (2 * tf.norm(remembered) - self.step))
        return utils.setup_parameter_updates(parameters, moved) + [
            (memory, remembered),
            (self.step, resized),
        ]


def case_optimizer_subclass():
    optimizer = LeakyStep(mlp(), step=tf.Variable(0.1, dtype=tf.float32))
    return dict(fit(optimizer), step=float(utils.tensorflow_eval(optimizer.step)))


case_layers_and_loss_from_operators.tolerance = (1e-3, 1e-4)
