"""BrainScript's functions as classes, with BrainScript's order of operands and axes."""

import inspect
from typing import Any

from cntk.v1._rules import BRAINSCRIPT
from cntk.v1.graph import ComputationNode

__all__ = [name for name in BRAINSCRIPT if name.isidentifier()]


class _Call(ComputationNode):
    def __init__(self, *arguments: Any, name: str | None = None, **keywords: Any) -> None:
        op_name = next(x.__name__ for x in type(self).__mro__ if _Call in x.__bases__)
        given = inspect.signature(BRAINSCRIPT[op_name]).bind(*arguments, **keywords)
        given.apply_defaults()
        super().__init__(op_name, list(given.arguments), name)
        vars(self).update(given.arguments)


globals().update({name: type(name, (_Call,), {}) for name in __all__})


def __getattr__(name: str) -> Any:
    raise AttributeError(
        f"cntk.ops.cntk1 has no {name}. Write this model with CNTK 2's operators and Trainer."
    )
