"""NeuPy's exceptions."""


class LayerConnectionError(Exception):
    """Two layers do not fit together."""


class InvalidConnection(Exception):
    """A network has the wrong form for what is asked of it."""


class NotTrained(Exception):
    """A model is used before it has seen data."""


class StopTraining(Exception):
    """Raise this in a signal to end `train` early."""


class WeightInitializationError(Exception):
    """There is not enough to go on to create a weight."""


class PropagationError(Exception):
    """Data cannot pass through a layer."""
