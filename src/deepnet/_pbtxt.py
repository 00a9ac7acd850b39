"""Reading protobuf text, and noting where each field stands."""

import re
from typing import Any

from deepnet._places import Place, choices, remember
from regrad.io import protobuf

_TOKEN = re.compile(
    r"""#.*|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|[{}<>\[\]:]|[^\s#"'{}<>\[\]:,;]+"""
)
_PATH_FIELDS = """
    checkpoint_directory checkpoint_prefix data_proto data_proto_prefix file_pattern
    initializer_net prefix pretrained_model stats_file
""".split()
# The escapes that protobuf writes into a path, or else a backslash by itself.
_BACKSLASH = re.compile(r"""(\\[\\'"]|\\3[0-7]{2}(?:\\2[0-7]{2})+)|\\""")


def _with_plain_paths(text: str) -> str:
    r"""Keep the backslash in "data\train.npy", which protobuf would read as a tab."""
    field = ""

    def mend(match: re.Match[str]) -> str:
        nonlocal field
        token = match.group()
        if token[0].isalpha():
            field = token
        elif token[0] in "\"'" and field in _PATH_FIELDS:
            return _BACKSLASH.sub(lambda found: found[1] or "\\\\", token)
        return token

    return _TOKEN.sub(mend, text)


def _outline(text: str, file: str, end: tuple[int, int] | None = None) -> tuple[Place, Place]:
    """The places of a text up to a line and column: the whole, and the last one begun."""
    root = inside = last = Place(file)
    wants_value = listing = False
    for number, line in enumerate(text.split("\n"), 1):
        for match in _TOKEN.finditer(line):
            token = match.group()
            if end and (number, match.start() + 1) > end:
                return root, last
            if token in "{<":
                if listing and last.children:
                    last = Place(file, number, last.name, inside)
                    inside.children.append(last)
                inside, wants_value, listing = last, False, False
            elif token in "}>":
                inside, last = inside.parent or root, inside
            elif token in "[]":
                listing = wants_value = token == "["
            elif token == ":":
                wants_value = True
            elif token[0] in "\"'" or (wants_value and token[0] != "#"):
                last.value, wants_value = last.value + token.strip("\"'"), listing
            elif token[0] != "#":
                last = Place(file, number, token, inside)
                inside.children.append(last)
    return root, last


def _advice(place: Place, descriptor: Any) -> str:
    names: list[str] = []
    while place.parent:
        names, place = [place.name, *names], place.parent
    member = None
    for name in names:
        if descriptor is None:
            return ""
        if name not in descriptor.fields_by_name:
            return choices(name, descriptor.fields_by_name)
        member = descriptor.fields_by_name[name]
        descriptor = member.message_type
    if member is not None and member.enum_type:
        return f"The choices are: {', '.join(member.enum_type.values_by_name)}."
    return ""


def parse(text: str, message: Any, file: str) -> None:
    """Fill a message from protobuf text. Of two values for one field, the later holds."""
    if not text.strip():
        raise ValueError(f"{file} is empty. Copy it again.")
    text = _with_plain_paths(text)
    try:
        protobuf.merge_text(text, message)
    except protobuf.TextError as error:
        place = _outline(text, file, (error.line, error.column))[1]
        place.line = error.line
        advice = _advice(place, message.DESCRIPTOR)
        raise place.error(f"{error.problem}. {advice}".strip()) from None
    remember(message, _outline(text, file)[0])
