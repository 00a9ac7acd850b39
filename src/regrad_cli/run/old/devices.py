"""A GPU that this machine lacks."""

import functools

import cntk as C
from regrad_cli.run import hooks
from regrad_cli.terminal import note


def gpu(device_id: int) -> C.DeviceDescriptor:
    count = len(C.all_devices()) - 1
    if hooks.era.require_gpu or device_id < count:
        return C.gpu(device_id)
    return _instead(device_id, C.gpu(0) if count else C.cpu())


@functools.cache
def _instead(asked: int, device: C.DeviceDescriptor) -> C.DeviceDescriptor:
    note(f"regrad: there is no GPU {asked}, so this runs on {device}. --require-gpu stops instead.")
    return device
