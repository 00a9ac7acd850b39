"""Time two sweeps over CTF files under regrad and under the original CNTK, and print a table.

    python benchmarks/readers.py [KIND ...] [--megabytes 40] [--rounds 3] [--shuffle] [--growth]

Times run from opening the file to the last minibatch, and are medians over the rounds. `--growth`
compares regrad with itself on a file ten times as large. It needs Linux x86-64.
"""

# The original runs this file too, so it keeps to Python 3.6.
import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ORIGINAL = str(Path(__file__).resolve().parent.parent / "conformance" / "oracle.sh")


def pixels(random, number):
    """Like MNIST: whole numbers, most of them zero."""
    values = random.randint(256, size=784) * (random.rand(784) < 0.2)
    return "|y {} |x {}\n".format(" ".join("0000100000"), " ".join(map(str, values)))


def decimals(random, number):
    return "|y 0 1 |x {}\n".format(" ".join(f"{x:.6f}" for x in random.randn(100)))


def exponents(random, number):
    """As numpy.savetxt writes them."""
    return "|y 0 1 |x {}\n".format(" ".join(f"{x:.18e}" for x in random.randn(100)))


def words(random, number):
    """Sentences, with a word and a tag on each line."""
    return "".join(
        f"{number}\t|x {word}:1 |# word\t|y {word % 100}:1\n"
        for word in random.randint(50000, size=random.randint(3, 30))
    )


def bags(random, number):
    pairs = (f"{i}:{random.rand():.4f}" for i in np.unique(random.randint(50000, size=50)))
    return "|y {}:1 |x {}\n".format(number % 100, " ".join(pairs))


# How a sequence is written, the sizes of x and y, and whether they are sparse.
KINDS = {
    "pixels": (pixels, 784, 10, False),
    "decimals": (decimals, 100, 2, False),
    "exponents": (exponents, 100, 2, False),
    "words": (words, 50000, 100, True),
    "bags": (bags, 50000, 100, True),
}


def write(path, kind, megabytes):
    random = np.random.RandomState(0)
    block = "".join(KINDS[kind][0](random, number) for number in range(300))
    with open(path, "w") as stream:
        if kind != "words":
            stream.writelines(block for _ in range(int(megabytes * 1e6 / len(block))))
            return
        # No sequence id may come twice, so each copy's ids get a prefix.
        lines = [line.split("\t", 1) for line in block.splitlines(True)]
        block, copy = "".join(f"@{key:0>3}\t{rest}" for key, rest in lines), 1
        while stream.tell() < megabytes * 1e6:
            stream.write(block.replace("@", str(copy)))
            copy += 1


def read(path, kind, shuffle):
    from cntk import io

    _, x, y, sparse = KINDS[kind]
    streams = io.StreamDefs(x=io.StreamDef("x", x, sparse), y=io.StreamDef("y", y, sparse))
    wall, cpu, samples = time.perf_counter(), time.process_time(), 0
    source = io.MinibatchSource(io.CTFDeserializer(path, streams), randomize=shuffle, max_sweeps=2)
    stream = source["x"]
    for batch in iter(lambda: source.next_minibatch(256), {}):
        samples += batch[stream].num_samples
    return {
        "samples": samples,
        "Time, s": time.perf_counter() - wall,
        "CPU, s": time.process_time() - cpu,
        "Memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def row(kind, args, folder):
    small, large = os.path.join(folder, "small.ctf"), os.path.join(folder, "large.ctf")
    write(small, kind, args.megabytes)
    if args.growth:
        write(large, kind, 10 * args.megabytes)
    sides = [(sys.executable, small), (sys.executable, large) if args.growth else (ORIGINAL, small)]
    options = [kind] + ["--shuffle"] * args.shuffle
    runs = [
        [
            json.loads(subprocess.check_output([python, __file__, "--read", path, *options]))
            for python, path in sides
        ]
        for _ in range(args.rounds)
    ]
    if not args.growth and runs[0][0]["samples"] != runs[0][1]["samples"]:
        raise SystemExit(f"The readers disagree: {runs[0]}")
    return [kind] + [
        " / ".join(f"{statistics.median(run[side][key] for run in runs):.3g}" for side in (0, 1))
        for key in ("Time, s", "CPU, s", "Memory, MB")
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--megabytes", type=float, default=40)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shuffle", action="store_true")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--read", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not set(args.kinds) <= set(KINDS):
        parser.error("the kinds are " + ", ".join(KINDS))
    if args.read:
        print(json.dumps(read(args.read, args.kinds[0], args.shuffle)))
        return
    sides = "1x / 10x" if args.growth else "regrad / CNTK"
    print(f"| File ({sides}) | Time, s | CPU, s | Memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in args.kinds or KINDS:
            print("| " + " | ".join(row(kind, args, folder)) + " |", flush=True)


if __name__ == "__main__":
    main()
