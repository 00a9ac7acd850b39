"""Search directions from the last step: quasi-Newton updates and conjugate gradients.

`move` is the change of the weights and `change` that of the gradient. No divisor counts as
smaller than `epsilon`.
"""

import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, require
from regrad.solvers.matrices import product
from regrad.xla.kernels import compiled_op

_SECANT = Example([[2.0, 0.5], [0.5, 1.0]], [0.3, -0.2], [0.5, 0.1], epsilon=1e-7)
CONJUGATE_RULES = (
    "fletcher_reeves",
    "polak_ribiere",
    "hestenes_stiefel",
    "liu_storey",
    "dai_yuan",
    "conjugate_descent",
)


def _inverse(x: Array, epsilon: float) -> Array:
    return jnp.clip(1 / x, -1 / epsilon, 1 / epsilon)


@compiled_op(Example([0.5, -2.0], epsilon=1e-7))
def bounded_reciprocal(x: Array, *, epsilon: float) -> Array:
    return _inverse(x, epsilon)


@compiled_op(_SECANT)
def bfgs(inverse: Array, move: Array, change: Array, *, epsilon: float) -> Array:
    """The new inverse Hessian, as a rank-two correction: no product of two matrices is needed."""
    rho = _inverse(jnp.sum(move * change), epsilon)
    mapped = rho * product(inverse, change)
    other = (rho * (1 + jnp.sum(change * mapped)) / 2) * move - mapped
    return inverse + (jnp.outer(move, other) + jnp.outer(other, move))


@compiled_op(_SECANT)
def dfp(inverse: Array, move: Array, change: Array, *, epsilon: float) -> Array:
    mapped = product(inverse, change)
    gained = jnp.outer(move, move) * _inverse(jnp.sum(move * change), epsilon)
    lost = jnp.outer(mapped, mapped) * _inverse(jnp.sum(mapped * change), epsilon)
    return inverse + gained - lost


@compiled_op(_SECANT)
def psb(inverse: Array, move: Array, change: Array, *, epsilon: float) -> Array:
    """Powell's symmetric Broyden update, applied to the inverse."""
    missing = move - product(inverse, change)
    scaled = change * _inverse(jnp.sum(change * change), epsilon)
    other = missing - scaled * (jnp.sum(missing * change) / 2)
    return inverse + (jnp.outer(other, scaled) + jnp.outer(scaled, other))


@compiled_op(_SECANT)
def sr1(inverse: Array, move: Array, change: Array, *, epsilon: float) -> Array:
    """The update is skipped where its divisor is under `epsilon` times what it could be."""
    missing = move - product(inverse, change)
    divisor = jnp.sum(missing * change)
    usable = jnp.abs(divisor) > epsilon * jnp.linalg.norm(missing) * jnp.linalg.norm(change)
    return jnp.where(usable, inverse + jnp.outer(missing, missing) / divisor, inverse)


@compiled_op(*(Example((3,), (3,), (3,), rule=rule, epsilon=1e-7) for rule in CONJUGATE_RULES))
def conjugacy(old: Array, new: Array, direction: Array, *, rule: str, epsilon: float) -> Array:
    """The share of the last direction to keep, from the old and the new gradient."""
    require(rule in CONJUGATE_RULES, f"the rule is {rule!r}", fix=f"Pick from {CONJUGATE_RULES}.")
    change = new - old
    above, below = {
        "fletcher_reeves": (new * new, old * old),
        "polak_ribiere": (new * change, old * old),
        "hestenes_stiefel": (new * change, direction * change),
        "liu_storey": (-new * change, direction * old),
        "dai_yuan": (new * new, direction * change),
        "conjugate_descent": (-new * new, direction * old),
    }[rule]
    return above.sum() * _inverse(below.sum(), epsilon)
