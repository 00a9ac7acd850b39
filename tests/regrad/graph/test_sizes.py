"""Whatever is asked of an open size, the answer holds for all the sizes that the graph accepts."""

import itertools
import operator
import random

import pytest

from regrad.graph import Sizes, broadcast_shapes, identical, source_of

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max]
POINTS = list(itertools.product(range(1, 8), repeat=2))


def computed(seed, a, b):
    choice, values = random.Random(seed), [a, b, 2, 3]
    for _ in range(5):
        function, x, y = choice.choice(ARITHMETIC), *choice.choices(values, k=2)
        divides = function in (operator.floordiv, operator.mod)
        values.append(abs(x) if divides and not y else function(x, y))
    return tuple(values)


@pytest.mark.parametrize("seed", range(40))
def test_arithmetic_is_right_wherever_the_conditions_hold(seed):
    first = random.Random(seed).choice(POINTS)
    sizes = Sizes(first)
    function = sizes.function(source_of(computed(seed, *sizes.dims)))
    serves = sizes.close()
    assert serves(*first)
    for point in POINTS:
        assert not serves(*point) or function(*point) == computed(seed, *point)


def test_plain_arithmetic_and_broadcasting_fix_no_size():
    sizes = Sizes([4, 4])
    a, b = sizes.dims
    assert identical(broadcast_shapes((a, 1), (1, b), (b,)), (a, b))
    assert identical((6 * a * b + 7) // 3, 2 * a * b + 2)
    serves = sizes.close()
    assert all(serves(*point) for point in POINTS)


def test_a_size_that_is_used_as_a_number_is_fixed():
    sizes = Sizes([4, 5])
    assert len(range(sizes.dims[0])) == 4
    serves = sizes.close()
    assert serves(4, 9) and not serves(5, 5)
    with pytest.raises(RuntimeError, match="finished"):
        int(sizes.dims[1])
