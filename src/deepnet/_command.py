"""Running a module as a script."""

import sys
from collections.abc import Callable


def run(main: Callable[[list[str]], None]) -> None:
    """Call `main` with the command line, and show a user's mistake without a traceback."""
    try:
        main(sys.argv[1:])
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")


def arguments(argv: list[str] | None, usage: str, least: int, most: int = sys.maxsize) -> list[str]:
    argv = sys.argv[1:] if argv is None else argv
    if not least <= len(argv) <= most or any(x in ("-h", "--help") for x in argv):
        raise ValueError(f"The arguments are: {usage}")
    return argv
