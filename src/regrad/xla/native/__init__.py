"""Kernels in C for the heavy work of compiled steps, where the machine has a compiler."""
