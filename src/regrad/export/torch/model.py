"""A whole model as PyTorch source."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from regrad.export.interface import Blueprint, Exportable, Port, blueprint_of
from regrad.export.torch import gates, idioms, layout, modes, products, sequences, tidying, windows
from regrad.export.torch.blocks import Outliner
from regrad.export.torch.bodies import Body
from regrad.export.torch.classes import member_names, module_class
from regrad.export.torch.layers import RECURRENCES, Layers
from regrad.export.torch.reading import expansions, read
from regrad.export.torch.spelling import Speller
from regrad.export.torch.terms import Term, ordered, rewrite, users_of, value_of
from regrad.export.torch.text import Namespace, global_names, identifier, sequence, wrapped
from regrad.export.torch.weights import Weight


@dataclass(frozen=True)
class Module:
    """A model as the text of a class, with those that it is made of."""

    definitions: list[str]
    weights: dict[str, Weight]  # by their keys in the state dictionary
    keywords: dict[str, str]  # what `forward` calls each input
    outputs: list[str]


def translate(
    model: Exportable | Blueprint, title: str = "Model", recurrences: Collection[str] = RECURRENCES
) -> Module:
    blueprint = blueprint_of(model)
    inputs, outputs, roots = _simplified(blueprint, recurrences)
    layers = Layers(roots, blueprint.names)
    if any(x.op == "recurrent" and x not in layers.modules for x in ordered(roots)):
        inputs, outputs, roots = _simplified(blueprint, ())
        layers = Layers(roots, blueprint.names)
    space = Namespace([*global_names(), title])
    given = {x: space.new(identifier(name, "input")) for name, x in inputs.items()}
    pieces = Speller(roots, list(given), layers).spell([x for x in roots if x.op != "spare"])
    optional = _take_none(roots)
    outliner = Outliner(pieces, len(outputs), [*given.values(), title])
    outliner.outline()
    results, statements = outliner.roots[: len(outputs)], outliner.roots[len(outputs) :]
    used = (y for x in _as_written(outliner.roots) for y in x.args)
    held = list(dict.fromkeys(x for x in (*used, *results) if x.op == "member"))
    members = [x["member"] for x in held]
    names = member_names(members, [x.name for x in members])
    known = given | {x: f"self.{name}" for x, name in zip(held, names)}
    forward = _head(given, set(ordered(outliner.roots)) - optional)
    keys = list(outputs) if len(outputs) > 1 else []
    forward += Body(known, results, statements, outliner.titles).text(8, keys)
    text = module_class(title, [], {k: (x, x.settings) for k, x in zip(names, members)}, forward)
    return Module(
        [*outliner.definitions, text],
        {key: y for name, x in zip(names, members) for key, y in x.state(name).items()},
        {name: given[x] for name, x in inputs.items()},
        list(outputs),
    )


def _as_written(roots: Sequence[Term]) -> list[Term]:
    """A loop's body comes after all that it needs."""
    places = {x: i for i, x in enumerate(ordered(roots))}
    ends = {x["loop"]: i for x, i in places.items() if x.op == "loop"}
    return sorted(places, key=lambda x: ends.get(x.home, places[x]))


def _simplified(
    blueprint: Blueprint, recurrences: Collection[str]
) -> tuple[dict[str, Term], dict[str, Term], list[Term]]:
    """The inputs, the outputs, and the outputs followed by the statements."""
    inputs, outputs, statements = read(blueprint, recurrences)
    early = (*products.EARLY, *idioms.EARLY, *sequences.EARLY, modes.marks, *windows.RULES)
    rules = (*tidying.RULES, *early)
    roots = rewrite([*outputs.values(), *statements], *rules)
    roots = rewrite(modes.with_updates(roots), *rules, modes.fixed_norms, expansions)
    roots = rewrite(roots, *rules, *layout.RULES)
    roots = rewrite(roots, *tidying.RULES, *products.LATE, *idioms.LATE, *sequences.LATE)
    roots = [x for x in roots if x.op != "check" or value_of(x.args[0]) is not True]
    roots = gates.chunks(sequences.unmasked_loops(roots))
    roots = windows.channels_last(products.with_dense_inputs(roots))
    return inputs, dict(zip(outputs, roots)), roots


def _take_none(roots: Sequence[Term]) -> set[Term]:
    """The inputs that only go to helpers that do without lengths."""
    helped = ("length_mask", "reverse", "last_step", "future_value", "recurrent")
    return {
        x
        for x, users in users_of(ordered(roots)).items()
        if x.op == "input" and x not in roots and all(y.op in helped for y in users)
    }


def _head(given: Mapping[Term, str], used: Collection[Term]) -> list[str]:
    """The signature of `forward`, its docstring, and the lengths that may be left out."""
    ports: dict[str, Port] = {name: x["port"] for x, name in given.items()}
    keywords = {port.name: name for name, port in ports.items()}
    listed = [f"{name}=None" if port.lengths_of else name for name, port in ports.items()]
    listed.sort(key=lambda text: text.endswith("=None"))
    rows = wrapped(f"def forward({', '.join(['self', *listed])}):", 4)
    notes = [f"{name}: {_described(port)}" for name, port in ports.items() if not port.lengths_of]
    if len(notes) == 1:
        rows.append(f'        """{notes[0]}"""')
    elif notes:
        rows += [f"        {row}" for row in ('"""', *notes, '"""')]
    for x, name in given.items():
        if x in used and (owner := ports[name].lengths_of):
            rows.append(f"        if {name} is None:")
            rows += wrapped(f"{name} = full_lengths({keywords[owner]})", 12)
    return rows


def _described(port: Port) -> str:
    def word(n: int | str) -> str:
        return (
            str(n)
            if isinstance(n, int) or n == "batch"
            else "time"
            if n.endswith("time")
            else "any"
        )

    shape = list(map(word, port.shape))
    if port.sparse:
        return f"{sequence(shape[:-1])} numbers under {shape[-1]}, or one-hot vectors"
    return sequence(shape)
