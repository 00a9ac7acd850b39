"""The `regrad` command."""

import glob
import os
import sys

from regrad_cli.terminal import escape_what_cannot_be_encoded, note

_MISTAKES = (ValueError, OSError, RuntimeError, IndexError, ImportError, MemoryError)


def _expanded(arguments: list[str]) -> list[str]:
    """Windows leaves * and ? to the program. Typer would also take `a[1].csv` for `a1.csv`."""
    if sys.platform != "win32" or arguments[:1] == ["launch"]:
        return arguments
    arguments = list(map(os.path.expanduser, arguments))
    return [x for word in arguments for x in sorted(glob.glob(word.replace("[", "[[]"))) or [word]]


def main() -> None:
    """Run the command. A user's mistake is a message, unless REGRAD_TRACEBACK is set."""
    try:
        if sys.argv[1:2] == ["run"]:
            from regrad_cli.run import command

            command.main(sys.argv[2:])
        else:
            from regrad_cli.app import app

            escape_what_cannot_be_encoded()
            app(_expanded(sys.argv[1:]), prog_name="regrad")
    except _MISTAKES as error:
        if os.environ.get("REGRAD_TRACEBACK"):
            raise
        note(f"regrad: {str(error) or type(error).__name__}")
        sys.exit(1)
