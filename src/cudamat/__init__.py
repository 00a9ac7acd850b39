"""In-place float32 matrices, on NumPy and BLAS or on CuPy. It joins both forks of cudamat."""

from cudamat import cudamat_conv, gpu_lock, learn
from cudamat.cudamat import *
