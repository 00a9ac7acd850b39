"""CNTK's own graph: mutable, possibly cyclic, and with sizes that may not be known yet."""
