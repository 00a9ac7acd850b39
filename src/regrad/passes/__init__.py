"""Rewrites that give the same results, faster."""
