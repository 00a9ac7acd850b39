"""The matrix library, under the names that scripts import from here. It is always cudamat."""

import cudamat as cm
from cudamat import cudamat_conv as cc
from cudamat import gpu_lock

use_gpu = "yes"

__all__ = ["cc", "cm", "gpu_lock", "use_gpu"]
