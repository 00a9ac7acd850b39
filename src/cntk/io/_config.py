"""The settings of a source, and the rules for combining them."""

from collections.abc import Sequence
from typing import Any

from cntk.io._streams import DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS, INFINITELY_REPEAT
from cntk.logging._writer import TraceLevel


class _Optional:
    def __init__(self) -> None:
        self.value: bool | None = None

    def set(self, value: bool) -> None:
        self.value = value


class MinibatchSourceConfig:
    """The arguments of `MinibatchSource` as attributes."""

    def __init__(self, deserializers: Sequence[Any] = (), randomize: bool = True) -> None:
        self.deserializers = list(deserializers)
        self.max_samples = self.max_sweeps = INFINITELY_REPEAT
        self.randomization_window_in_chunks = DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS * randomize
        self.randomization_window_in_samples = self.randomization_seed = self.truncation_length = 0
        self.trace_level: int = TraceLevel.Warning
        self.is_frame_mode_enabled = False
        self.is_multithreaded = _Optional()

    def check(self) -> None:
        """Refuse settings that contradict each other."""
        if INFINITELY_REPEAT not in (self.max_samples, self.max_sweeps):
            raise ValueError("Limit a source by max_samples or by max_sweeps, but not by both.")
        if self.randomization_window_in_chunks and self.randomization_window_in_samples:
            raise ValueError(
                "Give the randomization window in chunks or in samples, but not in both."
            )
        if self.is_frame_mode_enabled and self.truncation_length:
            raise ValueError(
                "Single frames cannot be truncated. Leave out frame_mode or truncation_length."
            )
        if not self.deserializers:
            raise ValueError("A source needs at least one deserializer.")


def to_dictionary(config: MinibatchSourceConfig) -> dict[str, Any]:
    """The settings under the names of CNTK's configuration files."""
    config.check()
    window = config.randomization_window_in_samples or config.randomization_window_in_chunks
    threads = config.is_multithreaded.value
    images = any("Image" in x["type"] for x in config.deserializers if isinstance(x, dict))
    result: dict[str, Any] = {
        "deserializers": config.deserializers,
        "randomize": bool(window),
        "frameMode": config.is_frame_mode_enabled,
        "traceLevel": config.trace_level,
        "multiThreadedDeserialization": images if threads is None else threads,
    }
    if window:
        result["randomizationWindow"], result["randomizationSeed"] = (
            window,
            config.randomization_seed,
        )
        result["sampleBasedRandomizationWindow"] = bool(config.randomization_window_in_samples)
    if config.truncation_length:
        result["truncated"], result["truncationLength"] = True, config.truncation_length
    return result
