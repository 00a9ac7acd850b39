"""Whole CTF sequences as arrays: a fast way for sound text, and a slow one to mend the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cntk._base import sparse
from cntk.io._chunks import Indices, Settings, ranges
from cntk.io._numbers import MAX_DIGITS, Text, ends_word

MAX_PADDING = 1 << 26  # zeros added to the short rows of one chunk
_DIGITS = rb"\d{0,%d}+" % MAX_DIGITS
_NUMBER = re.compile(rb"[-+]?(?=\.?\d)%s(?:\.%s)?(?:[eE][-+]?(?=\d)%s)?" % ((_DIGITS,) * 3))
_OVERFLOW = 2.0**128 - 2.0**103  # rounds to float32's infinity


class Field(NamedTuple):
    name: bytes
    size: int
    is_sparse: bool


class Block(NamedTuple):
    """For each sequence its id, or its line if there are no ids. Then each field's data."""

    keys: Indices
    steps: list[Any]
    lengths: list[Indices]


class Faulty(RuntimeError):
    """Some line of a block is wrong or unusual, and `Mender` will tell which."""


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise Faulty("The text is not valid CTF.")


def parse(data: bytes, first_line: int, fields: Sequence[Field], has_ids: bool) -> Block:
    """No Python runs for a line or a number. Lines end in a line feed."""
    text = Text(data)
    codes = text.codes
    is_end, is_bar = codes == ord("\n"), codes == ord("|")
    _require(np.count_nonzero(codes < ord(" ")) == np.count_nonzero(is_end | (codes == ord("\t"))))
    solid = ~ends_word(codes)
    # The places of all words, bars and line ends. A field's words lie between two of the latter.
    wanted = is_end | is_bar
    wanted[0] |= solid[0]
    wanted[1:] |= solid[1:] > solid[:-1]
    places = np.flatnonzero(wanted)
    kinds = text.code(places)
    marks = np.flatnonzero((kinds == ord("\n")) | (kinds == ord("|")))
    closes = kinds[marks] == ord("\n")
    words_before = np.diff(marks, prepend=-1) - 1
    bars = np.flatnonzero(~closes)
    lines, names = bars - np.arange(len(bars)), places[marks[bars]] + 1
    initials = text.code(names)
    _require(~ends_word(initials))

    opens = np.append(0, np.flatnonzero(closes)[:-1] + 1)  # each line's first mark
    keyed = words_before[opens] > 0
    _require((words_before[opens[keyed]] == 1) & ~closes[opens[keyed]])
    at = places[marks[opens[keyed]] - 1]
    ids, valid = text.integers(at)
    _require(valid & ends_word(text.code(at)))
    used = np.zeros(len(opens), bool)
    used[lines[initials != ord("#")]] = True
    if has_ids:
        keys = np.append(np.uint64(0), ids)[keyed.cumsum()][used]
    else:
        keys = np.flatnonzero(used).astype(np.uint64) + np.uint64(first_line)
    fresh = np.ones(len(keys), bool)
    fresh[1:] = keys[1:] != keys[:-1]
    sequence_of = np.zeros(len(opens), np.int64)
    sequence_of[used] = fresh.cumsum() - 1

    block = Block(keys[fresh], [], [])
    for field in fields:
        found = np.flatnonzero(ends_word(text.code(names + len(field.name))))
        for offset, code in enumerate(field.name):
            found = found[text.code(names[found] + offset) == code]
        lengths = np.bincount(sequence_of[lines[found]], minlength=len(block.keys))
        _require(lengths.all() and np.diff(lines[found]).all())
        firsts, counts = marks[bars[found]] + 2, words_before[bars[found] + 1] - 1
        read = _sparse if field.is_sparse else _dense
        block.steps.append(read(text, places, firsts, counts, field.size))
        block.lengths.append(lengths)
    return block


def _dense(text: Text, places: Indices, firsts: Indices, counts: Indices, size: int) -> Any:
    _require(counts == size)
    at = sliding_window_view(places, size)[firsts].ravel() if len(firsts) else firsts
    values = text.floats(at)
    _require(np.isfinite(values))
    return values.reshape(-1, size)


def _sparse(text: Text, places: Indices, firsts: Indices, counts: Indices, size: int) -> Any:
    at = places[ranges(firsts, counts)]
    indices, valid = text.integers(at)
    _require(valid & (indices < size) & (text.code(at) == ord(":")))
    values = text.floats(at + 1)
    _require(np.isfinite(values))
    parts = values, indices.astype(np.int64), np.append(0, counts.cumsum())
    return sparse.csr_matrix(parts, (len(counts), size))


class Mender:
    """Reports each fault of a chunk with its line, and rewrites the text for `parse`."""

    def __init__(
        self, file: str, fields: Sequence[Field], has_ids: bool, pads: bool, settings: Settings
    ):
        self._file, self._fields, self._has_ids, self._settings = file, fields, has_ids, settings
        self._pads, self._padding = pads, 0

    def mended(self, data: bytes, first_line: int) -> bytes:
        """Sequences that may be skipped become blank lines."""
        lines = data.split(b"\n")
        result = [b""] * len(lines)
        for members in self._sequences(lines):
            place = members[0]
            try:
                mended = []
                for place in members:
                    mended.append(self._checked(lines[place]))
                place = members[0]
                present = {name for member in members for name, _ in _samples(lines[member])}
                for field in (x for x in self._fields if present and x.name not in present):
                    names = ", ".join(map(_quoted, sorted(present)[:10]))
                    raise ValueError(
                        f"the sequence has no field {_quoted(field.name)}, only {names}"
                    )
            except ValueError as error:
                self._settings.bad_data(f"{self._file}, line {first_line + place}: {error}.")
                continue
            for place, line in zip(members, mended):
                result[place] = line
        return b"\n".join(result)

    def _sequences(self, lines: list[bytes]) -> list[list[int]]:
        sequences: list[list[int]] = []
        current = None
        for number, line in enumerate(lines):
            key = line.partition(b"|")[0].strip()
            key = key.lstrip(b"0") or key[:1]
            if key or _samples(line):
                if not (sequences and self._has_ids) or (key and key != current):
                    sequences.append([])
                sequences[-1].append(number)
                current = key or current
        return sequences

    def _checked(self, line: bytes) -> bytes:
        key, samples = line.partition(b"|")[0].strip(), _samples(line)
        if key and not (b"|" in line and key.isdigit() and len(key) < 20):
            raise ValueError(f"expected a sequence id or '|', and found {_quoted(key)}")
        parts = [key, b"|#"]
        for field in dict.fromkeys(self._fields):
            name, found = _quoted(field.name), [x for name, x in samples if name == field.name]
            if len(found) > 1:
                raise ValueError(f"the field {name} appears twice")
            if not found:
                continue
            tokens = found[0].split()
            for token in tokens:
                _check_token(token, field)
            if not field.is_sparse and not 0 < len(tokens) <= field.size:
                raise ValueError(
                    f"the field {name} has {len(tokens)} values, and its shape takes {field.size}"
                )
            zeros = b"" if field.is_sparse else self._zeros(field, len(tokens))
            if not any(part.startswith(b"|%s " % field.name) for part in parts):
                parts.append(b"|%s %s%s" % (field.name, b" ".join(tokens), zeros))
        return b" ".join(parts)

    def _zeros(self, field: Field, count: int) -> bytes:
        fact = f"the field {_quoted(field.name)} has {count} of {field.size} values"
        if count < field.size and not self._pads:
            raise ValueError(
                f"{fact}. The row is cut short, or the stream has another shape. If the rest is "
                "meant to be zeros, set deserializer['padShortRows'] = True"
            )
        self._padding += field.size - count
        if self._padding > MAX_PADDING:
            raise RuntimeError(
                f"{self._file}: {fact}, and the short rows so far lack over {MAX_PADDING:,}. "
                "Check the stream's shape, or write the field as sparse."
            )
        return b" 0" * (field.size - count)


def _samples(line: bytes) -> list[tuple[bytes, bytes]]:
    fields = ((*text.split(None, 1), b"", b"")[:2] for text in line.split(b"|")[1:])
    return [(name, values) for name, values in fields if name and name[:1] != b"#"]


def _quoted(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace"))


def _check_token(token: bytes, field: Field) -> None:
    value = token
    if field.is_sparse:
        index, colon, value = token.partition(b":")
        if not (colon and index.isdigit()):
            raise ValueError(
                f"the sparse field {_quoted(field.name)} holds {_quoted(token)}, not index:value"
            )
        if len(index) > 19 or int(index) >= field.size:
            raise ValueError(
                f"the index {_quoted(index)} of {_quoted(field.name)} is outside "
                f"0 to {field.size - 1}"
            )
    if not _NUMBER.fullmatch(value) or abs(float(value)) >= _OVERFLOW:
        hint = ""
        if b":" in token and not field.is_sparse:
            hint = " (if the field is sparse, pass is_sparse=True)"
        elif b"," in token:
            hint = " (write a decimal point, and put spaces between values)"
        raise ValueError(
            f"the field {_quoted(field.name)} holds {_quoted(token)}, not a finite number{hint}"
        )
