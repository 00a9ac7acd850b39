"""Classes and functions as text."""

from collections import Counter
from collections.abc import Mapping, Sequence

from regrad.export.torch.code import Member, Setting
from regrad.export.torch.text import MODULE_ATTRIBUTES, Namespace, wrapped


def member_names(members: Sequence[Member], names: Sequence[str]) -> list[str]:
    """Those without a name go by their role, with numbers if there are several."""
    space = Namespace(MODULE_ATTRIBUTES)
    wishes = [f"{name}_" if name.startswith("register_") else name for name in names]
    totals = Counter(name or x.role for x, name in zip(members, wishes))
    seen, found = Counter[str](), {}
    for index in sorted(range(len(members)), key=lambda i: not wishes[i]):
        wish = wishes[index] or members[index].role
        seen[wish] += 1
        numbered = totals[wish] > 1 and (not wishes[index] or wishes.count(wish) > 1)
        found[index] = space.new(
            f"{wish}{'_' * wish[-1].isdigit()}{seen[wish]}" if numbered else wish
        )
    return [found[index] for index in range(len(members))]


def call(x: Member, settings: Sequence[Setting]) -> str:
    if x.kind == "nn.Sequential":
        return f"{x.kind}({', '.join(call(y, y.settings) for y in x.children.values())})"
    given = (
        value if default is None else f"{name}={value}"
        for name, value, default in settings
        if value != default
    )
    return f"{x.kind}({', '.join(given)})"


def _assignments(name: str, x: Member, settings: Sequence[Setting]) -> list[str]:
    if x.is_tensor:
        shape, dtype = (setting.value for setting in settings)
        sizes = shape[1:-1].rstrip(",") if shape.startswith("(") and shape != "()" else shape
        zeros = f"torch.zeros({sizes}{f', dtype=torch.{dtype}' * (dtype != 'float32')})"
        if x.kind == "buffer":
            return [f'self.register_buffer("{name}", {zeros})']
        return [f"self.{name} = nn.Parameter({zeros})"]
    text = call(x, settings)
    kinds = {y.term.dtype.name for y in x.weights.values() if y.term.dtype.kind == "f"}
    text += "".join(
        {"float64": ".double()", "float16": ".half()"}.get(k, "") for k in kinds if len(kinds) == 1
    )
    if x.frozen and not any(y.trainable for y in x.weights.values()):
        return [f"self.{name} = {text}", f"self.{name}.requires_grad_(False)"]
    rows = [f"self.{name} = {text}"]
    for key in x.frozen:
        lacking = "  # the original has none" * (not x.weights[key].cells)
        rows.append(f"self.{name}.{key}.requires_grad_(False){lacking}")
    return rows


def module_class(
    title: str,
    parameters: Sequence[str],
    members: Mapping[str, tuple[Member, Sequence[Setting]]],
    forward: Sequence[str],
    summary: str = "",
) -> str:
    rows = [f"class {title}(nn.Module):", *[f'    """{summary}"""', ""] * bool(summary)]
    if members:
        rows += wrapped(f"def __init__({', '.join(['self', *parameters])}):", 4)
        rows.append("        super().__init__()")
        for name, (x, settings) in members.items():
            for row in _assignments(name, x, settings):
                rows += [f"        {row}"] if "  # " in row else wrapped(row, 8)
        rows.append("")
    return "\n".join([*rows, *forward])
