"""What `regrad run` adds to a start, and to a loop of plain Python.

python benchmarks/run_overhead.py
"""

import os
import subprocess
import sys
import tempfile
import time

FUNCTION = """
def scaled_{0}(rows, size):
    total = 0
    for row in rows:
        total += row[size] * 2 / size
    if total > size:
        {1}
    return total

"""
LOOP = """
def count(words, size):
    counts, total = dict.fromkeys(words, 0), 0.0
    for word in words:
        counts[word] += 1
        total += counts[word] * size
count(["a", "b", "c", "d"] * 500000, 0.5)
"""


def seconds(*arguments, **variables):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, env={**os.environ, **variables})
    return time.perf_counter() - start


def best(*arguments, **variables):
    return min(seconds(*arguments, **variables) for _ in range(3))


def main(folder):
    texts = {
        "three": "".join(FUNCTION.format(i, "print(total, size)") for i in range(55)),
        "two": "".join(FUNCTION.format(i, "print total, size") for i in range(55)),
        "loop": LOOP,
    }
    paths = {name: os.path.join(folder, name + ".py") for name in texts}
    for name, text in texts.items():
        with open(paths[name], "w") as stream:
            stream.write(text)
    run, cache = ("-m", "regrad_cli", "run", "-q"), {"REGRAD_CACHE_DIR": folder}
    plain = best(paths["three"])
    for name in "three", "two":
        first = best(*run, paths[name], REGRAD_CACHE_MB="0") - plain
        later = best(*run, paths[name], **cache) - plain
        print(f"500 lines of Python {name}: {first:.2f} s more at first, then {later:.2f} s")
    print(f"loop: {best(paths['loop']):.2f} s, and {best(*run, paths['loop'], **cache):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
