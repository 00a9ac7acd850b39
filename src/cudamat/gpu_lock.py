"""Choosing a board. Today's GPUs are shared between processes, so no board is ever held."""

from cudamat._device import device


def board_ids() -> list[int]:
    """The numbers that `cuda_set_device` takes. Without a GPU, board 0 is the CPU."""
    return list(range(device.count()))


def owner_of_lock(id: int) -> str:
    """The empty string, which says that the board is free."""
    return ""


def obtain_lock_id(pid: int | None = None) -> int:
    """The first board. Choose among several with CUDA_VISIBLE_DEVICES."""
    return board_ids()[0]


def obtain_lock_id_to_hog() -> int:
    """The same as `obtain_lock_id`."""
    return obtain_lock_id()


def free_lock(id: int) -> bool:
    """Whether there is such a board."""
    return id in board_ids()
