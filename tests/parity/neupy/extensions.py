"""Layers, losses and update rules written by the user.

``tf`` is the array namespace that NeuPy's own utilities use, so these cases import nothing else.
"""

import numpy as np
from neupy_kit import dense, draw, fit, mlp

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
        "lm": fit(algorithms.LevenbergMarquardt(network(), mu=2.0), epochs=3),
    }


class BestAction(layers.BaseLayer):
    def get_output_shape(self, shape):
        return tf.TensorShape([shape[0], shape[1], shape[2], 1])

    def output(self, values, **kwargs):
        return tf.expand_dims(tf.reduce_max(values, axis=3), 3)


class ReadCells(layers.BaseLayer):
    """Pick several cells from each map of a batch, giving one row for each cell."""

    def get_output_shape(self, maps, rows, columns):
        return tf.TensorShape([None, maps[-1]])

    def output(self, maps, rows, columns, **kwargs):
        with tf.name_scope("read-cells"):
            owner = tf_utils.repeat(tf.range(tf.shape(maps)[0]), tf.shape(rows)[1])
            place = [tf.cast(utils.flatten(axis), tf.int32) for axis in (rows, columns)]
            return tf.gather_nd(maps, tf.transpose(tf.stack([owner] + place), [1, 0]))


def label_loss(labels, chances):
    labels = tf.cast(utils.flatten(labels), tf.int32)
    picked = tf.gather_nd(chances, tf.stack([tf.range(tf.size(labels)), labels], axis=1))
    return tf.reduce_mean(-tf.log(tf.clip_by_value(picked, 1e-7, 1.0)))


def case_value_iteration_network():
    def spread(kernel):
        return layers.Convolution((3, 3, 4), padding="same", bias=None, weight=kernel)

    from_reward, from_value = [tf.Variable(draw(seed, 3, 3, 1, 4, scale=0.3)) for seed in (1, 2)]
    reward = layers.Input((5, 5, 2)) >> layers.Convolution((1, 1, 1), weight=draw(3, 1, 1, 2, 1))
    quality = reward >> spread(from_reward)
    for _ in range(3):
        both = (reward >> spread(from_reward)) | (quality >> BestAction() >> spread(from_value))
        quality = both >> layers.Elementwise("add")
    network = (
        (quality | layers.Input(None) | layers.Input(None))
        >> ReadCells()
        >> dense(layers.Softmax, 4, 4, 4)
    )

    random = np.random.RandomState(5)
    inputs = [draw(6, 6, 5, 5, 2), random.randint(5, size=(6, 3)), random.randint(5, size=(6, 3))]
    optimizer = algorithms.RMSProp(
        network, step=0.05, batch_size=4, loss=label_loss, target=(None, None)
    )
    result = fit(optimizer, (inputs, random.randint(4, size=(6, 3))), epochs=4)
    return dict(result, chances=optimizer.predict(*inputs), n_parameters=int(network.n_parameters))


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
