"""The time and peak memory of loading a large model: python benchmarks/load_model.py [MEGABYTES]

Each load runs in a new process. The peak is that whole process's, Python and regrad included.
"""

import os
import subprocess
import sys
import tempfile
import time

import cntk as C


def peak_megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6


def load(path):
    start = time.perf_counter()
    C.load_model(path)
    seconds, size, peak = time.perf_counter() - start, os.path.getsize(path) / 1e6, peak_megabytes()
    row = "{:24} {:5.0f} MB  {:5.2f} s  peak {:5.0f} MB = {:.2f} x its size"
    print(row.format(os.path.basename(path), size, seconds, peak, peak / size))


def main(megabytes):
    for count in (1, 100):
        width = round((megabytes * 1e6 / 4 / count) ** 0.5)
        layers = [C.layers.Dense(width, init=0.5) for _ in range(count)]
        model = C.layers.Sequential(layers)(C.input_variable(width))
        for version, save in ((2, C.Function.save), (1, C.debugging.save_as_legacy_model)):
            with tempfile.TemporaryDirectory() as folder:
                path = os.path.join(folder, "version {}, {} layers".format(version, count))
                save(model, path)
                subprocess.check_call([sys.executable, __file__, "--load", path])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--load"]:
        load(sys.argv[2])
    else:
        main(float(sys.argv[1]) if sys.argv[1:] else 500)
