"""The settings of an imported op, of which none may go unheeded."""

from collections.abc import Collection
from typing import Any


class Settings(dict[str, Any]):
    """Notes the keys that a rule reads."""

    def __init__(self, given: Any) -> None:
        super().__init__(given)
        self._unread = set(self)

    def __getitem__(self, key: str) -> Any:
        self._unread.discard(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._unread.discard(key)
        return super().get(key, default)

    def refuse_unread(self, harmless: Collection[str]) -> None:
        if unread := self._unread.difference(harmless):
            raise NotImplementedError(f"its setting {min(unread)!r} is misspelt or has no rule")
