"""From ops to an engine graph."""

from ngraph._lower import arithmetic, control, images, views
from ngraph._lower.context import Lowering, Store
