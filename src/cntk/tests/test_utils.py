"""What CNTK's tutorials call before they start."""

import os

from cntk import device


def set_device_from_pytest_env() -> None:
    """Choose the CPU if the variable TEST_DEVICE is "cpu", and a GPU if it is anything else."""
    if (wanted := os.environ.get("TEST_DEVICE")) is not None:
        device.try_set_default_device(device.cpu() if wanted == "cpu" else device.gpu(0))
