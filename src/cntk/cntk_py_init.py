"""CNTK checked the operating system here. regrad has nothing to check."""
