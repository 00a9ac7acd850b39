"""Plumbing for files that every front end shares. It imports nothing else of the engine."""
