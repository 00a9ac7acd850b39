"""The types that attributes have in files."""

from typing import Any

from cntk._format.codec import Dimensions, Single, Size

# Every other integer is unsigned, and every other number is a double.
_SIGNED = set(
    "beginIndex endIndex sliceStrides beginIndexVec endIndexVec sliceStridesVec newDataType "
    "inferInputRankToMap newSequenceAxisLengthAdditiveFactor DelayConstraint".split()
)
_SINGLE = {"SubstitutionPenalty", "DeletionPenalty", "InsertionPenalty"}
_REVERSED = ("autoPadding", "sharing", "newDynamicAxes")


def _typed(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(key, item) for item in value]
    if isinstance(value, tuple):
        return Dimensions(value)
    if type(value) is int and key not in _SIGNED and value >= 0:
        return Size(value)
    return Single(value) if key in _SINGLE else value


def to_file(attributes: dict[str, Any]) -> dict[str, Any]:
    return {k: _typed(k, v[::-1] if k in _REVERSED else v) for k, v in attributes.items()}


def from_file(attributes: dict[str, Any]) -> dict[str, Any]:
    def plain(key: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(value)
        return value[::-1] if key in _REVERSED else int(value) if isinstance(value, Size) else value

    return {key: plain(key, value) for key, value in attributes.items()}
