"""The direct executor: programs run as NumPy calls, on any size and without compiling."""
