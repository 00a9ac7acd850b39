"""Searches for the minimum of a function of one number."""
