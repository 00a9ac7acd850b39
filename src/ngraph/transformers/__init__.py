"""Transformers hold the values of tensors, and turn computations into functions."""

from ngraph.transformers import _hetr
from ngraph.transformers.base import (
    Transformer,
    UnsupportedTransformerException,
    allocate_transformer,
    make_transformer,
    make_transformer_factory,
    set_transformer_factory,
    transformer_choices,
)
