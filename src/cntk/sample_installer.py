"""CNTK's downloader for its samples, whose files are no longer served."""

import os
from typing import Any

__version__ = "2.7"


def module_is_unreleased() -> bool:
    """False: the interface is that of the release 2.7."""
    return False


def default_sample_dir() -> str:
    """The folder that CNTK unpacked its samples to."""
    return os.path.join(os.getcwd(), "CNTK-Samples-2-7")


def default_sample_url() -> str:
    """Where the samples' source is kept."""
    return "https://github.com/microsoft/CNTK/tree/v2.7/Examples"


def install_samples(url: str | None = None, directory: Any = None, quiet: bool = False) -> None:
    """Not supported: regrad downloads nothing."""
    raise NotImplementedError(
        f"regrad downloads nothing. The samples are at {default_sample_url()}."
    )
