"""Decimal numbers in text, read by array operations, several digits to a machine word.

On short numbers this is several times as fast as `np.loadtxt`, and it needs no copy of each field.
"""

import functools
from typing import Any

import numpy as np

MAX_DIGITS = 120  # on each side of the point, so that a double holds all of them together
_TENS = np.array([float(f"1e{power}") for power in range(-308, 309)])
_WHOLE_TENS = 10 ** np.arange(9, dtype=np.uint64)
_SLICE = 1 << 15  # numbers at a time, whose working arrays stay in the cache


def ends_word(codes: Any) -> Any:
    return (codes <= ord(" ")) | (codes == ord("|"))


@functools.cache
def _repeated(pattern: bytes, width: int) -> int:
    return int.from_bytes(pattern * (width // len(pattern)), "little")


class Text:
    """Each method reads at many places at once, and moves on the places in `at`."""

    def __init__(self, data: bytes) -> None:
        padded = b"".join([data, b"\n", b" " * 8])
        self.codes = np.frombuffer(padded, np.uint8)
        # Overlapping words. As integers they would be unaligned, and slow to index.
        self._words = {
            width: np.ndarray((len(data) + 2,), f"V{width}", padded, strides=(1,))
            for width in (4, 8)
        }

    def code(self, at: Any) -> Any:
        return self.codes.take(at, mode="clip")

    def _word(self, at: Any, width: int) -> tuple[Any, Any]:
        """The value and the count of the leading digits among the next `width` bytes."""
        word = self._words[width][at].view(f"<u{width}")
        word ^= _repeated(b"0", width)
        # A byte's top bit is set if it is over 9. Carries only reach bytes after such a one.
        others = word + _repeated(b"\x76", width)
        others |= word
        others &= _repeated(b"\x80", width)
        below = others - 1
        below &= ~others
        count = np.bitwise_count(below) >> 3
        word <<= (width - count) * np.uint8(8)
        # Neighbouring digits are merged into pairs, the pairs into fours, and so on.
        for size in (1, 2, 4)[: width // 4 + 1]:
            if size > 1:
                word &= _repeated(b"\xff" * (size // 2) + b"\0" * (size // 2), width)
            word *= 10**size * 256**size + 1
            word >>= 8 * size
        at += count
        return word, count

    def _digits(self, at: Any, width: int, value: Any = None) -> tuple[Any, Any]:
        """Append a run of digits to `value`. The count is over the limit if the run is."""
        total = np.zeros(len(at), np.uint8)
        for _ in range(MAX_DIGITS // width + 1):
            word, count = self._word(at, width)
            value = word if value is None else value * _TENS[308:].take(count) + word
            total += count
            if count.max(initial=0) < width:
                break
        return value, total

    def integers(self, at: Any) -> tuple[Any, Any]:
        """Whole numbers of up to 19 digits, and where there is one."""
        value, total = self._word(at, 8)
        for least in (8, 16):
            if total.max(initial=0) >= least:
                word, count = self._word(at, 8)
                value, total = value * _WHOLE_TENS.take(count) + word, total + count
        return value, (total > 0) & (total < 20)

    def _sign(self, at: Any, allowed: Any = True) -> Any:
        """Where there is a minus sign."""
        code = self.code(at)
        minus = (code == ord("-")) & allowed
        if (signed := minus | (code == ord("+")) & allowed).any():
            at += signed
        return minus

    def floats(self, at: Any) -> Any:
        """The words as float32. One that is no number, or too large, is not finite."""
        digit = self.code(at) - ord("0")
        longer = (digit > 9) | ~ends_word(self.codes[1:].take(at, mode="clip"))
        if 2 * np.count_nonzero(longer) > len(at):
            return self._sliced(at)
        # Pixels, labels and counts are mostly single digits.
        result, rest = digit.astype(np.float32), np.flatnonzero(longer)
        result[rest] = self._sliced(at.take(rest))
        return result

    def _sliced(self, at: Any) -> Any:
        result = np.empty(len(at), np.float32)
        with np.errstate(all="ignore"):
            for start in range(0, len(at), _SLICE):
                self._floats(at[start : start + _SLICE], result[start : start + _SLICE])
        return result

    def _floats(self, at: Any, result: Any) -> None:
        minus = self._sign(at)
        value, count = self._digits(at, 4)
        code, power, valid = self.code(at), None, count <= MAX_DIGITS
        if (point := code == ord(".")).any():
            at += point
            value, power = self._digits(at, 8, value)
            code, count, valid = self.code(at), count | power, valid & (power <= MAX_DIGITS)
        if (scaled := code | 32 == ord("e")).any():
            at += scaled
            down = self._sign(at, scaled)
            exponent, length = self._digits(at, 4)
            valid &= (length > 0) == scaled
            valid &= length <= MAX_DIGITS
            shift = np.minimum(exponent, 999).astype(np.int16) * (down.view(np.int8) * 2 - 1)
            code, power = self.code(at), shift if power is None else shift + power
        if power is not None:
            # Dividing by an exact power of ten rounds once, and multiplying by a tenth twice.
            value = value / _TENS.take(power + np.int16(308), mode="clip")
        result[:] = value
        if minus.any():
            result *= 1 - 2 * minus.view(np.int8)
        valid &= (count > 0) & ends_word(code)
        if not valid.all():
            result[~valid] = np.nan
