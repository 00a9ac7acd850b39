"""The original's exceptions. Their text is fixed, so the particulars go into a note."""

from typing import Any


class CUDAMatException(Exception):
    """A call that the matrices' shapes or states do not allow."""


DIMENSIONS, DEVICE, VIEW, TRANSPOSED = -1, -3, -4, -5
TRANSPOSEDNESS, NOT_ON_DEVICE, UNSUPPORTED = -7, -8, -9

_TEXTS = {
    DIMENSIONS: "Incompatible matrix dimensions.",
    -2: "CUBLAS error.",
    DEVICE: "CUDA error: no error",
    VIEW: "Operation not supported on views.",
    TRANSPOSED: "Operation not supported on transposed matrices.",
    TRANSPOSEDNESS: "Incompatible transposedness.",
    NOT_ON_DEVICE: "Matrix is not in device memory.",
    UNSUPPORTED: "Operation not supported.",
    -10: "Cannot open file{}.",
    -11: "Cannot parse file{}.",
}


def generate_exception(err_code: int, **kwargs: Any) -> CUDAMatException:
    """The exception that goes with one of the original's error codes."""
    path = kwargs.get("filepath")
    return CUDAMatException(_TEXTS.get(err_code, "").format(f": '{path}'" if path else ""))


def get_last_cuda_error() -> str:
    """Device errors are raised where they happen, so none is ever pending."""
    return "no error"


def refusal(code: int, particulars: str) -> CUDAMatException:
    error = generate_exception(code)
    error.add_note(particulars)
    return error


def misfit(shape: tuple[int, ...], wanted: object) -> CUDAMatException:
    return refusal(DIMENSIONS, f"A matrix has shape {shape}, and this call needs {wanted}.")
