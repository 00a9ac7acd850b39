"""Run a benchmark with regrad as it is late in a long job, without the wait.

    python benchmarks/settled.py SCRIPT [ARGUMENT ...]

Whatever regrad would compile in the end, it compiles on the first call.
"""

import math
import runpy
import sys

from regrad.runtime import ledger

if __name__ == "__main__":
    ledger.Ledger.lost, ledger._IN_THREAD = math.inf, 0
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
