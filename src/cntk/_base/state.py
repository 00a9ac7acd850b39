"""The few counters that all graphs in a process share."""

import itertools

AUTO_SEED = 2**64 - 3

_uids = itertools.count()
_seeds = itertools.count()
new_serial = itertools.count().__next__  # tells which of two primitives was made first
_fixed_seed: int | None = None
revision = 0
checked = False  # whether a NaN in a result is an error


def new_uid(prefix: str) -> str:
    return f"{prefix}{next(_uids)}"


def reserve_uids(number: int) -> None:
    """Keep later uids from repeating those of a loaded model, which end in at most `number`."""
    global _uids
    _uids = itertools.count(max(next(_uids), number + 1))


def pick_seed(seed: int | None = None) -> int:
    """The given seed, or else the next one. A program that gives none still repeats exactly."""
    if seed is not None and seed != AUTO_SEED:
        return int(seed)
    return next(_seeds) if _fixed_seed is None else _fixed_seed


def set_fixed_random_seed(value: int) -> None:
    """Give this one seed to everything that is created without a seed."""
    global _fixed_seed
    _fixed_seed = int(value)


def reset_random_seed(value: int = 0) -> None:
    """Let automatic seeds count up from `value`."""
    global _seeds, _fixed_seed
    _seeds, _fixed_seed = itertools.count(value), None


def revise() -> None:
    """Note that something which a translation may have treated as fixed has changed."""
    global revision
    revision += 1
