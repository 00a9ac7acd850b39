"""Small data sets that are generated on the spot."""

from neupy.datasets.digits import load_digits, make_digits
from neupy.datasets.reber import is_valid_by_reber, make_reber, make_reber_classification
