"""An older name for `cntk.layers.higher_order_layers`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.layers.higher_order_layers")
