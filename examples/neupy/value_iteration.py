"""A value iteration network (Tamar and others, 2016) that learns to find its way through mazes.

It shows custom layers, shared weights and several inputs. The mazes are generated.
"""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from neupy import algorithms, init, layers, tf, utils

SIDE, CHANNELS = 6, 8
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
CELLS = np.indices((SIDE, SIDE)).reshape(2, -1).T
ADJACENT = np.abs(CELLS[:, None] - CELLS).sum(axis=2) == 1


def maze():
    """Walls and goal as two channels, a start, and which moves begin a shortest path from it."""
    while True:
        free = np.random.rand(SIDE * SIDE) > 0.25
        goal, start = np.random.choice(np.flatnonzero(free), 2, replace=False)
        distances = shortest_path(ADJACENT & free & free[:, None], indices=goal)
        if np.isfinite(distances[start]):
            break
    around = np.pad(distances.reshape(SIDE, SIDE), 1, constant_values=np.inf)
    best = around[tuple((CELLS[start] + 1 + MOVES).T)] < distances[start]
    picture = np.stack([~free, 10 * (np.arange(SIDE * SIDE) == goal)], axis=1)
    return picture.reshape(SIDE, SIDE, 2), CELLS[start], best / best.sum()


class BestAction(layers.BaseLayer):
    def get_output_shape(self, shape):
        return shape[:3].concatenate(1)

    def output(self, values, **kwargs):
        return tf.reduce_max(values, axis=3, keepdims=True)


class ReadCell(layers.BaseLayer):
    def get_output_shape(self, maps, places):
        return tf.TensorShape([maps[0], maps[-1]])

    def output(self, maps, places, **kwargs):
        sample = tf.range(tf.shape(maps)[0])[:, None]
        return tf.gather_nd(maps, tf.concat([sample, tf.cast(places, tf.int32)], axis=1))


def build(iterations):
    def shared_convolution():
        kernel = utils.create_variable(init.Normal(std=0.1), "kernel", (3, 3, 1, CHANNELS))
        return layers.Convolution.define((3, 3, CHANNELS), "same", weight=kernel, bias=None)

    from_reward, from_value = shared_convolution(), shared_convolution()
    reward = layers.Input((SIDE, SIDE, 2)) >> layers.Convolution((1, 1, 1))
    quality = reward >> from_reward()
    for _ in range(iterations):
        ahead = quality >> BestAction() >> from_value()
        quality = (reward >> from_reward() | ahead) >> layers.Elementwise()
    return (quality | layers.Input(2)) >> ReadCell() >> layers.Softmax(len(MOVES), bias=None)


def main(n_mazes=4096, epochs=30, iterations=8):
    utils.reproducible(0)
    pictures, places, moves = map(np.array, zip(*(maze() for _ in range(n_mazes + 512))))
    optimizer = algorithms.Adam(
        build(iterations),
        loss="categorical_crossentropy",
        step=algorithms.step_decay(0.02, reduction_freq=500),
        batch_size=64,
        shuffle_data=True,
    )
    optimizer.train([pictures[512:], places[512:]], moves[512:], epochs=epochs)
    chosen = optimizer.predict(pictures[:512], places[:512]).argmax(axis=1)
    accuracy = np.mean(moves[np.arange(512), chosen] > 0)
    print(f"In new mazes, {accuracy:.0%} of first moves are on a shortest path.")
    return accuracy


if __name__ == "__main__":
    main()
