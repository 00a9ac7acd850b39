"""Parts of a model that get a class of their own: its layers, and whatever it repeats."""

import graphlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from regrad.export.torch.bodies import Body, is_activation, renewals
from regrad.export.torch.classes import member_names, module_class
from regrad.export.torch.code import Member, Setting, code, member
from regrad.export.torch.layers import own_name
from regrad.export.torch.terms import Term, ordered, users_of
from regrad.export.torch.text import Namespace, global_names, identifier, snake_case, wrapped
from regrad.graph import Layer

# These only hold other layers.
_CONTAINERS = {
    "Sequential",
    "For",
    "Recurrence",
    "RecurrenceFrom",
    "Fold",
    "Container",
    "Parallel",
    "OptimizedRNNStack",
}
_REASONS = {
    "LayerNormalization": "CNTK adds epsilon to the deviation, and nn.LayerNorm to the variance.",
}
_ENDS = ("inputs", "outputs")
_SMALLEST = 4  # steps in a layer that is worth a class


@dataclass(eq=False)
class Block:
    kind: str
    name: str
    terms: list[Term]
    inputs: list[Term]
    members: list[Term]
    results: list[Term]
    statements: list[Term]

    @property
    def signature(self) -> Hashable:
        """Equal for blocks that one class can stand for."""
        place = {x: i for i, x in enumerate([*self.inputs, *self.members, *self.terms])}
        steps = [
            (x.op, x.attrs.get("text"), x.attrs.get("index"), *map(place.get, x.args))
            for x in self.terms
        ]
        held = [x["member"] for x in self.members]
        kinds = [
            (
                x.kind,
                x.frozen,
                *(y.name for y in x.settings),
                *((k, y.term.dtype) for k, y in x.weights.items()),
            )
            for x in held
        ]
        kinds += [(x.settings[1].value,) for x in held if x.is_tensor]
        return self.kind, *steps, *kinds, *map(place.get, self.results)


def _is_step(x: Term) -> bool:
    return x.op == "code" and "small" not in x.attrs


def _role(x: Term) -> str:
    """That of the module that it calls."""
    return x.args[0]["member"].role if x.args and x.args[0].op == "member" else ""


def _carries(x: Term) -> bool:
    return not {"small", "statement"} & x.attrs.keys()


def _is_worth_a_class(layer: Sequence[Term], steps: int) -> bool:
    return sum(not x.attrs.get("trivial") for x in layer) >= _SMALLEST and len(layer) < steps - 1


class Outliner:
    """`definitions` has the text of the classes and functions so far."""

    def __init__(self, roots: Sequence[Term], results: int, taken: Iterable[str]) -> None:
        self.roots, self._results = list(roots), results
        self.definitions: list[str] = []
        self.titles: list[str] = []
        self._space = Namespace([*global_names(), *taken])
        self._survey()

    def _survey(self) -> None:
        self._order = ordered(self.roots)
        self._users = users_of(self._order)
        self._renews = renewals(self._order)
        self._place = {x: i for i, x in enumerate(self._order)}

    def outline(self) -> None:
        tried: set[tuple[Layer, int]] = set()
        while groups := self._innermost_layers(tried):
            tried.update(groups)
            found = (self._block(layer.kind, layer.name, x) for (layer, _), x in groups.items())
            # What a layer computes ahead of its loop is no unit to a reader.
            self._extract([x for x in found if x and (x.results[0].loops or not x.results[1:])])
        forks = list(filter(None, self._forks()))
        self._extract(forks if forks[1:] else [])
        units = list(filter(None, self._units()))
        counts = Counter(x.signature for x in units)
        self._extract([x for x in units if counts[x.signature] > 2])
        self._chain()

    def _innermost_layers(
        self, tried: set[tuple[Layer, int]]
    ) -> dict[tuple[Layer, int], list[Term]]:
        groups: dict[tuple[Layer, int], list[Term]] = {}
        outer, steps = set(), sum(map(_is_step, self._order))
        for x in filter(_is_step, self._order):
            keys = [(layer, x.home) for layer in x.scope if layer.kind not in _CONTAINERS]
            keys = [key for key in keys if key not in tried]
            outer.update(keys[:-1])
            for key in keys:
                groups.setdefault(key, []).append(x)
        chosen = {key: x for key, x in groups.items() if key not in outer}
        return {key: x if _is_worth_a_class(x, steps) else [] for key, x in chosen.items()}

    def _block(self, kind: str, name: str, steps: Sequence[Term]) -> Block | None:
        """None if these steps cannot be cut out."""
        inside = set(steps)
        inside.update(y for x in steps if "results" in x.attrs for y in self._users[x])
        pending = list(inside)
        while pending:
            small = [y for y in pending.pop().args if "small" in y.attrs and y not in inside]
            inside.update(small)
            pending += small
        terms = sorted(inside, key=self._place.__getitem__)
        statements = [x for x in terms if "statement" in x.attrs]
        results = [
            x
            for x in terms
            if "small" not in x.attrs
            and (x in self.roots[: self._results] or not inside.issuperset(self._users[x]))
        ]
        # In an order of their own, which what came before the block has no part in.
        terms = ordered([*results, *statements], {y for x in terms for y in x.args} - inside)
        outside = list(dict.fromkeys(y for x in terms for y in x.args if y not in inside))
        inputs = [x for x in outside if x.op != "member"]
        inputs.sort(key=lambda x: x["index"] if x.op == "state" else -1)
        results.sort(
            key=lambda x: self._renewed(x)["index"] if self._renewed(x).op == "state" else -1
        )
        if not results or any(
            "results" in x.attrs
            or (x.op == "item" and x.args[0].op == "loop" and x["index"] >= x.args[0]["states"])
            for x in inputs
        ):
            return None
        if any(
            inside & {*x.args} and not inside.issuperset(self._users[x])
            for x in terms
            if "small" in x.attrs
        ):
            return None
        members = [x for x in outside if x.op == "member"]
        return Block(kind, name, terms, inputs, members, results, statements)

    def _renewed(self, x: Term) -> Term:
        """The state that this is the next value of, at least on live steps, or else itself."""
        found = (
            self._renews[y]
            for y in (x, *self._users[x])
            if y in self._renews and (y is x or self._renews[y] in y.args[2:])
        )
        return next(found, x)

    def _segments(self) -> list[list[Term]]:
        """The steps outside loops, cut wherever one value carries all that was computed."""
        segments, live = [list[Term]()], dict[Term, int]()
        for x in self._order:
            if x.op in ("member", "input") or not _carries(x):
                continue
            if x.dtype.kind != "f" and not any(y in live for y in x.args):
                continue  # masks and lengths
            segments[-1].append(x)
            for y in x.args:
                if y.op == "input" and y.dtype.kind == "f" and y not in live:
                    live[y] = (
                        sum(
                            _carries(z) and z.dtype.kind == "f" and self._place[z] >= self._place[x]
                            for z in self._users[y]
                        )
                        or 1
                    )
            for y in (y for y in x.args if y in live):
                live[y] -= 1
                if not live[y]:
                    del live[y]
            live[x] = sum(map(_carries, self._users[x]))
            if len(live) == 1 and "results" not in x.attrs and not x.loops and x.op != "loop":
                segments.append([])
        return [x for x in segments if x]

    def _forks(self) -> list[Block | None]:
        """Where the paths part and meet again, with the activation or norm that follows."""
        found, segments = [], self._segments()
        for steps, after in zip(segments, [*segments[1:], []]):
            uses = Counter(y for x in steps for y in set(x.args) if y.op == "input" or y.depth)
            parts = any(n > 1 and y.dtype.kind == "f" for y, n in uses.items())
            modules = parts and any(y.op == "member" for x in steps for y in x.args)
            if (
                len(steps) > 2
                and modules
                and all(x.op in ("code", "item") and not x.loops for x in steps)
            ):
                adds = " + " in steps[-1].attrs.get("text", "")
                both_ways = any(_role(x).endswith("_backward") for x in steps)
                kind = "Residual" if adds else "Bidirectional" if both_ways else "Block"
                ends = len(after) == 1 and (is_activation(after[0]) or _role(after[0]) == "norm")
                steps = steps + after if ends else steps
                found.append(self._block(kind, "", [x for x in steps if x.op == "code"]))
        return found

    def _units(self) -> list[Block | None]:
        """Each convolution or linear layer in a chain, with the steps up to the next."""
        units: list[list[Term]] = [[]]
        for x, *more in self._segments():
            role = _role(x)
            plain = (
                role in ("norm", "dropout")
                or is_activation(x)
                or "_pool" in x.attrs.get("text", "")[:12]
            )
            if more or not plain:
                units.append([x] if role in ("conv", "deconv", "linear") and not more else [])
            elif units[-1]:
                units[-1].append(x)
        large = (x for x in units if sum(y.args[0].op == "member" for y in x) > 1)
        return [self._block(f"{_role(x[0]).title()}Block", "", x) for x in large]

    def _callable(self, blocks: Sequence[Block]) -> list[Block]:
        """Without those that would need one of their own results as an input."""
        left = list(blocks)
        while left:
            needs: dict[Term | Block, Sequence[Term | Block]] = {x: x.args for x in self._order}
            needs |= {y: [x] for x in left for y in x.results} | {x: x.inputs for x in left}
            try:
                graphlib.TopologicalSorter(needs).prepare()
                break
            except graphlib.CycleError as error:
                left = [x for x in left if x not in error.args[1]]
        return left

    def _extract(self, blocks: Sequence[Block]) -> None:
        instances: dict[Hashable, list[Block]] = {}
        for x in self._callable(blocks):
            instances.setdefault((x.signature, *x.members), []).append(x)
        classes: dict[Hashable, list[list[Block]]] = {}
        for uses in instances.values():
            inside = {x for block in uses for x in block.terms}
            if all(inside.issuperset(self._users[x]) for x in uses[0].members):
                classes.setdefault(uses[0].signature, []).append(uses)
        calls: dict[Term, Term] = {}
        dropped: set[Term] = set()
        for alike in classes.values():
            for uses, target in zip(alike, self._define([uses[0] for uses in alike])):
                for block in uses:
                    calls |= _called(block, target)
                    dropped.update(block.statements)
        self._replace(calls, dropped)

    def _replace(self, calls: dict[Term, Term], dropped: Iterable[Term] = ()) -> None:
        new: dict[Term, Term] = {}
        gone = set(dropped)
        roots = [x for x in self.roots if x not in gone]
        pending = list(roots)
        while pending and calls:
            x = pending[-1]
            stand_in = calls.get(x, x)
            if missing := [y for y in stand_in.args if y not in new]:
                pending += missing
                continue
            if pending.pop() not in new:
                args = tuple(new[y] for y in stand_in.args)
                new[x] = stand_in if args == stand_in.args else stand_in.on(*args)
        self.roots = [new.get(x, x) for x in roots]
        self._survey()

    def _define(self, blocks: Sequence[Block]) -> list[Term | str]:
        """A member for each of these blocks, or the name of the function that they all are."""
        first = blocks[0]
        given = dict(zip(first.inputs, _parameter_names(first.inputs)))
        title = identifier(first.kind, "Block")
        if not first.members and not any("self." in x.attrs.get("text", "") for x in first.terms):
            title = self._space.new(snake_case(title))
            body = Body(given, first.results, first.statements, [*self.titles, title]).text(4)
            self.titles.append(title)
            head = wrapped(f"def {title}({', '.join(given.values())}):", 0)
            self.definitions.append("\n".join([*head, *body]))
            return [title] * len(blocks)
        title = title[0].upper() + title[1:]
        if title == "Residual":
            title += "Block"
        elif first.results[0].loops and title.endswith(("LSTM", "GRU", "RNNStep")):
            title = title.removesuffix("Step") + "Cell"
        if (
            title == "ResidualBlock"
            and title in self._space
            and first.inputs[0].shape != first.results[0].shape
        ):
            title = "ProjectionBlock"
        role, title = snake_case(title).removesuffix("_model"), self._space.new(title)
        columns = list(zip(*([x["member"] for x in block.members] for block in blocks)))
        names = [x[0].name if len({y.name for y in x}) == 1 else "" for x in columns]
        names = member_names([x[0] for x in columns], names)
        parameters, settings = _parameters(columns)
        held = {x: f"self.{name}" for x, name in zip(first.members, names)}
        forward = wrapped(f"def forward({', '.join(['self', *given.values()])}):", 4)
        renews = {x: old for x in first.results if (old := self._renewed(x)) in given}
        forward += Body(given | held, first.results, first.statements, self.titles, renews).text(8)
        members = {name: (x[0], own) for name, x, own in zip(names, columns, settings)}
        self.definitions.append(
            module_class(title, list(parameters), members, forward, _REASONS.get(first.kind, ""))
        )
        found: list[Term | str] = []
        for index, block in enumerate(blocks):
            own = [Setting(name, values[index]) for name, values in parameters.items()]
            which = Member(
                title,
                "block" if role.endswith("block") else role,
                own_name(block.name),
                own,
            )
            which.children = {name: x[index] for name, x in zip(names, columns)}
            found.append(member(block.results[0].new(""), which))
        return found

    def _chain(self) -> None:
        """Three or more blocks in a row become an nn.Sequential."""

        def is_link(x: Term) -> bool:
            if (
                x.op != "code"
                or len(x.args) != 2
                or x.args[0].op != "member"
                or "results" in x.attrs
            ):
                return False
            which = x.args[0]["member"]
            return which.role == "block" and not which.name and len(self._users[x.args[0]]) == 1

        runs: dict[Term, list[Term]] = {}
        for x in filter(is_link, self._order):
            before = x.args[1]
            joins = len(self._users[before]) == 1 and before not in self.roots
            runs[x] = [*(runs.pop(before, []) if joins else []), x]
        calls = {}
        for x, run in runs.items():
            if len(run) > 2:
                children = {str(i): y.args[0]["member"] for i, y in enumerate(run)}
                which = member(x.new(""), Member("nn.Sequential", "blocks", children=children))
                calls[x] = x.on(which, run[0].args[1])
        self._replace(calls)


def _called(block: Block, target: Term | str) -> dict[Term, Term]:
    """What stands for each result of the block."""
    last, held = block.results[-1], [] if isinstance(target, str) else [target]
    places = ", ".join(f"{{{i + len(held)}}}" for i in range(len(block.inputs)))
    text = f"{'{0}' if held else target}({places})"
    if len(block.results) == 1:
        return {last: code(last, text, *held, *block.inputs)}
    hints = tuple(x.attrs.get("hint", "") for x in block.results)
    call = code(last, text, *held, *block.inputs, results=len(hints), hints=hints)
    items = {x: x.new("item", call, index=i) for i, x in enumerate(block.results)}
    for x, item in items.items():
        item.label = x.label
    return items


def _parameter_names(inputs: Sequence[Term]) -> list[str]:
    attends = any(x.attrs.get("hint") == "keys" for x in inputs)
    space, general, found = Namespace(global_names()), iter(["values"] if attends else "xyz"), []
    for x in inputs:
        if x.op == "state":
            wish = x.attrs.get("hint") or ("state" if "h" in space else "h")
        elif x.attrs.get("hint") == "keys":
            wish = "keys"
        elif x.dtype.kind == "f":
            wish = next(general, "x")
        else:
            wish = "mask" if x.dtype.kind == "b" else "lengths" if x.op == "input" else "index"
        found.append(space.new(wish))
    return found


def _parameters(
    columns: Sequence[Sequence[Member]],
) -> tuple[dict[str, tuple[str, ...]], list[list[Setting]]]:
    """What differs between the instances of a class becomes a parameter of its constructor."""
    varying: dict[tuple[str, ...], list[str]] = {}
    for column in columns:
        for same in zip(*(x.settings for x in column)):
            if len(set(values := tuple(x.value for x in same))) > 1:
                varying.setdefault(values, []).append(same[0].name)
    wishes = {}
    for values, roles in varying.items():
        sides = {role.partition("_")[0] for role in roles}
        wishes[values] = "outputs" if "out" in sides else "inputs" if "in" in sides else roles[0]
    if len(ends := [values for values, wish in wishes.items() if wish in _ENDS]) == 1:
        wishes[ends[0]] = varying[ends[0]][0].rpartition("_")[2]
    space = Namespace(global_names())
    order = sorted(wishes, key=lambda x: (*_ENDS, wishes[x]).index(wishes[x]))
    names = {values: space.new(wishes[values]) for values in order}
    settings = [
        [
            same[0]._replace(value=names.get(tuple(x.value for x in same), same[0].value))
            for same in zip(*(x.settings for x in column))
        ]
        for column in columns
    ]
    return {name: values for values, name in names.items()}, settings
