"""Ready-made parts of models."""

from cntk.layers.models import attention
from cntk.layers.models.attention import AttentionModel
