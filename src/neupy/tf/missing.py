"""The answer to a part of TensorFlow that is not here."""

from collections.abc import Callable
from typing import NoReturn


def refusal(prefix: str) -> Callable[[str], NoReturn]:
    def refuse(name: str) -> NoReturn:
        raise AttributeError(
            f"{prefix}.{name} is not among the TensorFlow calls that neupy.tf has. Write it with "
            "those that dir(neupy.tf) and dir(neupy.tf.nn) list; an optimizer is a list of "
            "(variable, new value) pairs."
        )

    return refuse
