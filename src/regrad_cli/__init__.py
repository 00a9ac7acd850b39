"""The `regrad` command."""

from regrad_cli.app import main
