"""Helpers of CNTK 1.5."""
