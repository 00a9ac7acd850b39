"""Tables of rules that decorators fill."""

from collections.abc import Callable
from typing import TypeVar

Rule = TypeVar("Rule")


def registrar(table: dict[str, Rule]) -> Callable[..., Callable[[Rule], Rule]]:
    """A decorator `@rule(*names)` that enters a function in the table under each name."""

    def rule(*names: str) -> Callable[[Rule], Rule]:
        def register(function: Rule) -> Rule:
            table.update(dict.fromkeys(names, function))
            return function

        return register

    return rule
