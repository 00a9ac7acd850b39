"""Converting graphs."""

from cntk.misc import converter, optimized_rnnstack_converter
from cntk.misc.converter import convert
from cntk.misc.optimized_rnnstack_converter import convert_optimized_rnnstack
