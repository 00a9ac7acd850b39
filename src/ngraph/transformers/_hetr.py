"""The transformer for several devices."""

from ngraph._errors import refuse
from ngraph.transformers.base import Transformer, allocate_transformer


class HetrTransformer(Transformer):
    """Every transformer follows the tags `device_id` and `parallel`. This one names their kind."""

    transformer_name = "hetr"

    def __init__(self, device: str = "cpu") -> None:
        if device not in ("cpu", "gpu"):
            raise refuse(f"There is no device {device!r}.", fix="Pass 'cpu' or 'gpu'.")
        super().__init__()
        allocate_transformer(device)  # which selects the device
        self.default_device = device
