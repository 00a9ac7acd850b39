"""workloads.py with regrad as it runs late in a long job, without the wait.

Whatever regrad would compile in the end, it starts to compile on the first call.
"""

import math

import workloads

from regrad.runtime import ledger

if __name__ == "__main__":
    ledger.Ledger.lost = math.inf
    workloads.main()
