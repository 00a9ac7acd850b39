"""Axes and ops: the graph that a program builds."""
