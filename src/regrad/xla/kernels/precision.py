"""How exactly matrix products and convolutions are computed."""

import jax
from jax import lax


def product_precision() -> lax.Precision | None:
    """Full precision, which a GPU does not give unasked, unless the user has set JAX's default."""
    return lax.Precision.HIGHEST if jax.default_matmul_precision.value is None else None
