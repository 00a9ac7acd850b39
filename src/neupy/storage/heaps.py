"""A guard for HDF5's heaps of text, on which the library loops forever if a size is damaged."""

import io
import struct
from typing import Any

_SIGNATURE = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<H6xQ")  # an entry's index and size; the heap's own size lies likewise


class HeapCheckingReader(io.BufferedReader):
    """A file for h5py, which walks each heap before the library does."""

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        if bytes(memoryview(buffer)[: len(_SIGNATURE)]) == _SIGNATURE:
            self._walk(start)
            self.seek(start + count)
        return count

    def _header(self, place: int) -> tuple[int, int]:
        self.seek(place)
        return _HEADER.unpack(self.read(_HEADER.size))

    def _walk(self, start: int) -> None:
        place, end = start + _HEADER.size, start + self._header(start)[1]
        while place + _HEADER.size <= end:
            index, size = self._header(place)
            # Entry 0 is the free space, whose size includes its header.
            length = _HEADER.size + -(-size // 8) * 8 if index else size
            if not _HEADER.size <= length <= end - place:
                raise OSError(f"the text at byte {place} has an impossible size")
            place += length
