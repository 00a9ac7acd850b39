"""Training methods that CNTK itself did not have."""

from cntk.contrib._least_squares import Fit, levenberg_marquardt
