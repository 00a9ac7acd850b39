"""Options, their checks, and terminal output."""
