"""Starting and stopping. Matrices work without either."""

from cudamat._device import device, release_workspace
from cudamat._errors import CUDAMatException
from cudamat._matrix import CUDAMatrix, empty

MAX_ONES = 1024 * 256


def cublas_init(max_ones: int = MAX_ONES) -> None:
    """Make `CUDAMatrix.ones`, a column of `max_ones` ones. Its length does not limit sums."""
    CUDAMatrix.ones = empty((max_ones, 1)).assign(1)


def cublas_shutdown() -> None:
    """Free `CUDAMatrix.ones` and this thread's working space."""
    CUDAMatrix.ones = 0
    release_workspace()


def cuda_set_device(dev_id: int) -> None:
    """Use this GPU for new matrices. Without a GPU, every number means the CPU."""
    if dev_id < 0 or (device.on_gpu and dev_id >= device.count()):
        raise CUDAMatException(f"CUDA error: there is no device {dev_id} among {device.count()}.")
    device.select(dev_id)
    release_workspace()


def cuda_sync_threads() -> None:
    """Wait until all calls so far have finished."""
    device.synchronize()
