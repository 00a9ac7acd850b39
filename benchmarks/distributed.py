"""Time resnet20 on one core and on two single-core ranks, and count the bytes between them.

    python benchmarks/distributed.py [--rounds 3] [--steps 16]

One process takes minibatches of 64 images, and two ranks take 32 each. Times are the medians over
the rounds of a run's mean step. Bytes are what the loopback interface carried, headers included,
for each rank and step. Run it on an otherwise idle Linux machine with two cores or more.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time

import workloads

BATCH, BLOCK, WARM_UP = 64, 8, 3
LEARNERS = {
    "one process": lambda C, local: local,
    "data parallel": lambda C, local: C.data_parallel_distributed_learner(local),
    "1 bit": lambda C, local: C.data_parallel_distributed_learner(local, 0, 1),
    "block momentum": lambda C, local: C.block_momentum_distributed_learner(local, BLOCK * BATCH),
}


def loopback_bytes():
    with open("/proc/net/dev") as table:
        return next(int(line.split()[1]) for line in table if line.split()[0] == "lo:")


def work(kind, steps):
    import cntk as C

    C.try_set_default_device(C.cpu())
    rank, ranks = C.Communicator.rank(), C.Communicator.num_workers()
    x, z = workloads.residual_network(C)
    learner = LEARNERS[kind](C, workloads.momentum(C, z, 0.01))
    step = workloads.training(C, x, C.input_variable(10), z, learner)
    batches = [
        (images[rank::ranks].copy(), workloads.one_hot(classes[rank::ranks], 10))
        for images, classes in workloads.labelled((3, 32, 32), 10, BATCH, 4)
    ]
    for index in range(BLOCK if kind == "block momentum" else WARM_UP):
        step(*batches[index % len(batches)])
    start, sent = time.perf_counter(), loopback_bytes()
    for index in range(steps):
        step(*batches[index % len(batches)])
    seconds, sent = time.perf_counter() - start, loopback_bytes() - sent
    if rank == 0:
        size = sum(p.value.size for p in z.parameters)
        print(json.dumps([1000 * seconds / steps, sent / steps / ranks, size]))
    C.Communicator.finalize()


def run(kind, steps, cores):
    ranks = 1 if kind == "one process" else 2
    os.sched_setaffinity(0, cores[:ranks])
    launch = [sys.executable, "-m", "regrad_cli", "launch", "-n", str(ranks)]
    output = subprocess.check_output([*launch, __file__, "--work", kind, "--steps", str(steps)])
    return json.loads(output.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=2 * BLOCK, help=f"a multiple of {BLOCK}")
    parser.add_argument("--work", choices=LEARNERS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        return work(args.work, args.steps)
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or args.steps % BLOCK:
        parser.error(f"this needs two cores, and steps that are a multiple of {BLOCK}")
    rounds = [{x: run(x, args.steps, cores) for x in LEARNERS} for _ in range(args.rounds)]
    medians = {x: list(map(statistics.median, zip(*(r[x] for r in rounds)))) for x in LEARNERS}
    alone, _, size = medians["one process"]
    print(f"{size:.0f} parameters\n")
    print("| Learner | Step, ms | Speed-up | Bytes sent by a rank in a step |\n|---|---|---|---|")
    for kind, (step, sent, _) in medians.items():
        print(f"| {kind} | {step:.0f} | {alone / step:.2f} | {sent:,.0f} |")


if __name__ == "__main__":
    main()
