"""Drawing a graph with Graphviz."""

from typing import Any

from regrad.extras import require_extra


def literal(label: str) -> str:
    """A label in which Graphviz finds neither escapes nor markup."""
    return require_extra("graphviz", "plot").escape(label)


class Drawable:
    def _graphviz(self, name: str = "") -> Any:
        raise NotImplementedError

    def render(self, fpath: str, view: bool = True) -> None:
        self._graphviz().render(fpath, view=view)

    def view(self) -> None:
        self._graphviz().view()
