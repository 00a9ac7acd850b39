"""`regrad check`: what would stop old code, found without running it."""

from regrad_cli.check.files import run
