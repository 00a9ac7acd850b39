"""Drawing a graph with Graphviz."""

from typing import Any


class Drawable:
    def _graphviz(self, name: str = "") -> Any:
        raise NotImplementedError

    def render(self, fpath: str, view: bool = True) -> None:
        self._graphviz().render(fpath, view=view)

    def view(self) -> None:
        self._graphviz().view()
