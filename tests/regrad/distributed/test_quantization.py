"""Three ranks are played by `vmap`, which has the same collectives."""

import functools

import jax
import numpy as np
import pytest

from regrad.distributed.collectives import RANKS
from regrad.distributed.quantization import encode, error_lengths, quantized_sum


@pytest.mark.parametrize(("bits", "roughness"), [(1, 1), (8, 0.02)])
def test_rough_sums_agree_on_all_ranks_and_lose_nothing_over_time(bits, roughness):
    exchange = jax.jit(jax.vmap(functools.partial(quantized_sum, bits=bits), axis_name=RANKS))
    random, scales = np.random.default_rng(0), {700: 1.0, 5: 1e-4, 512: 30.0}
    vectors = [scale * random.uniform(-1, 1, (3, n)).astype("f") for n, scale in scales.items()]
    errors, steps = [np.zeros((3, n), "f") for n in error_lengths(list(scales), 3)], []
    for _ in range(400):
        errors[0], errors[1], *sums = exchange(*errors, *vectors)
        steps.append(sums)
    for vector, scale, found in zip(vectors, scales.values(), map(np.array, zip(*steps))):
        assert (found == found[:, :1]).all()
        first, average = (
            np.abs(x - vector.sum(0)).mean() for x in (found[0, 0], found[:, 0].mean(0))
        )
        assert first < roughness * scale
        assert average < first / 20


def test_a_run_of_512_numbers_takes_its_bits_and_eight_bytes():
    run = jax.ShapeDtypeStruct((512,), np.float32)
    for bits in (1, 2, 4, 8, 16):
        words = jax.eval_shape(functools.partial(encode, live=np.ones(512, bool), bits=bits), run)
        assert words.size * words.dtype.itemsize == 64 * bits + 8
