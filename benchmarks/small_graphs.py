"""The time to build and evaluate a new graph of three ops, beside jax.jit, and a loop's memory.

python benchmarks/small_graphs.py
"""

import gc
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np
import psutil

import cntk as C


def with_regrad(data):
    x = C.input_variable(data.shape[1])
    return C.tanh(x * 2 + 1).eval(data)


def with_jax(data):
    return np.asarray(jax.jit(lambda x: jnp.tanh(x * 2 + 1))(data))


def seconds(function, size):
    data, start = np.ones((4, size), np.float32), time.perf_counter()
    function(data)
    return time.perf_counter() - start


def megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def main():
    # Every shape is new to both, so neither finds anything in a cache.
    pairs = [(seconds(with_regrad, 2 * n), seconds(with_jax, 2 * n + 1)) for n in range(1, 40)]
    ours, theirs = (statistics.median(column) * 1000 for column in zip(*pairs))
    print(f"regrad {ours:.1f} ms, jax.jit {theirs:.1f} ms, ratio {ours / theirs:.2f}")
    for title, size in (
        ("of ten shapes", lambda i: 1 + i % 10),
        ("of new shapes", lambda i: 100 + i),
    ):
        levels = [megabytes()]
        for start in range(0, 4000, 1000):
            for index in range(start, start + 1000):
                seconds(with_regrad, size(index))
            levels.append(megabytes())
        print(f"MB after each 1,000 graphs {title}:", *(f"{x:.0f}" for x in levels))


if __name__ == "__main__":
    main()
