"""Check that model files and checkpoints pass between regrad and the original CNTK 2.7.

    python conformance/cntk_files.py graphs             each op, in both formats, both ways
    python conformance/cntk_files.py checkpoints        each learner and criterion, both ways
    python conformance/cntk_files.py versions [--record]   version 1 files of all 31 versions
    python conformance/cntk_files.py large              a file of over 2 GiB, both ways

`--record` renews tests/fixtures/version1. The original runs through oracle.sh.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import cntk_files_graphs as gallery
import numpy as np

import cntk as C

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "tests" / "fixtures" / "version1"
RECORDED = [("kept", version) for version in (1, 4, 19, 31)] + [("dropped", 4), ("dropped", 31)]
CLASSED = [[0, 0, 0, 2], [3, 2, 3, 5], [4, 2, 3, 5]]

# What either side can be asked to do.


def feed(model, seed=0):
    data = {}
    for x in model.arguments:
        random = np.random.RandomState((zlib.crc32(x.name.encode()) + seed) % 2**32)
        shape = tuple(6 if size < 0 else size for size in x.shape)
        counts = [(4,), (3,), (2,)] if len(x.dynamic_axes) == 2 else [()] * 3
        if x.is_sparse:
            words = [random.randint(shape[-1], size=count).tolist() for count in counts]
            data[x] = C.Value.one_hot(words, shape[-1])
        else:
            samples = [random.uniform(0.05, 0.95, n + shape).astype(x.dtype) for n in counts]
            data[x] = samples if counts[0] else np.array(samples)
    return data


def flat(value):
    return np.concatenate(
        [np.ravel(part) for part in (value if isinstance(value, list) else [value])]
    )


def outputs(model, data=None):
    """The name and the flat values of each output."""
    values = model.forward(feed(model) if data is None else data, model.outputs)[1]
    return [[y.name, flat(values[y]).tolist()] for y in model.outputs]


def loaded(path):
    """With an input for each placeholder that was saved."""
    model = C.load_model(path)
    for x in model.placeholders:
        given = C.input_variable(x.shape, dynamic_axes=x.dynamic_axes, name=x.name)
        model.replace_placeholders({x: given})
    return model


def evaluate(path):
    model = loaded(path)
    if C.logging.depth_first_search(
        model, lambda x: getattr(x, "op_name", "") == "OptimizedRNNStack"
    ):
        model = C.misc.convert_optimized_rnnstack(model)  # the original has it on a GPU only
    return outputs(model)


def describe(path):
    model = C.load_model(path)
    stored = sorted([x.name, list(x.shape)] for x in model.parameters)
    return [outputs(model), [list(y.shape) for y in model.outputs], stored]


def save_graph(name, path):
    model = gallery.filled(gallery.GRAPHS[name]())
    model.save(path + ".model")
    try:
        C.debugging.save_as_legacy_model(model, path + ".dnn")
    except NotImplementedError as error:
        print("refused in version 1:", name, "-", str(error).splitlines()[0])
    return outputs(model)


def train(criterion, learner, path, resume):
    """Six steps with a checkpoint after three, or else the last three from that checkpoint."""
    model, loss, metric = gallery.CRITERIA[criterion]()
    rates = C.learning_parameter_schedule([0.05, 0.02, 0.01], epoch_size=6)
    trainer = C.Trainer(model, (loss, metric), gallery.LEARNERS[learner](model.parameters, rates))
    if resume:
        assert trainer.restore_from_checkpoint(path) == {"epoch": 7}
    else:
        gallery.filled(model)
        for step in range(3):
            trainer.train_minibatch(feed(loss, step))
        trainer.save_checkpoint(path, {"epoch": 7})
    losses = []
    for step in range(3, 6):
        trainer.train_minibatch(feed(loss, step))
        losses.append(trainer.previous_minibatch_loss_average)
    return [losses, trainer.total_number_of_samples_seen, outputs(model)]


def engine(path, feeds, names):
    import cntk_files_engine

    found = cntk_files_engine.evaluate(path, feeds, names)
    return [[name, found[name]] for name in names]


def save_large(path):
    table = np.zeros((2**19 + 1, 1024), np.float32)
    table[::997] = gallery.numbers(1024)
    table[-1] = 2
    bias = gallery.weights(1024)
    (C.reduce_sum(C.parameter(init=table) + bias, axis=0) + gallery.weights(1)).save(path)


def sums(path):
    found = C.load_model(path).parameters
    return sorted(float(p.value.sum(dtype=np.float64)) for p in found)


def work(folder):
    """Each job runs in a process of its own, because the original may crash."""
    for index, (name, *arguments) in enumerate(json.loads(Path(folder, "jobs").read_text())):
        if not os.fork():
            try:
                answer = globals()[name](*arguments)
            except Exception as error:
                answer = {"error": str(error).splitlines()[0]}
            Path(folder, str(index)).write_text(json.dumps(answer))
            os._exit(0)
        os.wait()


# The checks, which run under regrad.


def original(jobs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jobs").write_text(json.dumps(jobs))
        command = [str(HERE / "oracle.sh"), str(HERE / "cntk_files.py"), "work", folder]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            sys.exit(done.stdout.decode())
        paths = [Path(folder, str(index)) for index in range(len(jobs))]
        return [json.loads(p.read_text()) if p.exists() else {"error": "crashed"} for p in paths]


def agree(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return bool(np.isclose(a, b, 1e-4, 1e-5))
    return a == b and not isinstance(a, dict)


def values(found):
    """Without the names, which a version 1 file does not keep for every output."""
    return found if isinstance(found, dict) else [numbers for _, numbers in found]


def check_graphs(options):
    names = list(gallery.GRAPHS)
    truths = dict(zip(names, original([["save_graph", x, "theirs " + x] for x in names])))
    jobs = []
    for name in names:
        save_graph(name, name)
        for suffix in (".model", ".dnn"):
            path = "theirs " + name + suffix
            try:
                yield path, values(evaluate(path)), values(truths[name])
            except NotImplementedError as error:
                print("unreadable:", error)
            if os.path.exists(name + suffix):
                jobs.append((name, name + suffix))
    for (name, path), found in zip(jobs, original([["evaluate", path] for _, path in jobs])):
        yield "our " + path, values(found), values(truths[name])


def check_checkpoints(options):
    pairs = [("reductions", learner) for learner in gallery.LEARNERS]
    pairs += [
        (criterion, "momentum") for criterion in gallery.CRITERIA if criterion != "reductions"
    ]
    ours = [train(*pair, "our {} {}".format(*pair), False) for pair in pairs]
    jobs = [["train", *pair, "their {} {}".format(*pair), False] for pair in pairs]
    answers = original(jobs + [["train", *pair, "our {} {}".format(*pair), True] for pair in pairs])
    for pair, mine, theirs, resumed in zip(pairs, ours, answers, answers[len(pairs) :]):
        yield "{} {} resumed there".format(*pair), resumed, mine
        found = train(*pair, "their {} {}".format(*pair), True)
        yield "{} {} resumed here".format(*pair), found, theirs


def check_versions(options):
    import cntk_files_nodes

    from cntk._format.v1 import network

    cases, recording = [], {}
    for version in range(1, 32):
        for kind in ("kept", "dropped"):
            path = "{}_{}.dnn".format(kind, version)
            with open(path, "wb") as stream:
                network.dump(getattr(cntk_files_nodes, kind)(version), stream)
            model = C.load_model(path)
            model.save(path + ".model")
            if kind == "kept":
                data, job, found = feed(model), ["describe", path], describe(path)
            else:
                data = {x: [rows[:1] for rows in value] for x, value in feed(model).items()}
                data[model.find_by_name("classed")] = list(np.float32(CLASSED)[:, None])
                found = outputs(model, data)
                feeds = {x.name: np.array(value).tolist() for x, value in data.items()}
                job = ["engine", path, feeds, [name for name, _ in found]]
            cases.append((path, job, found))
            if (kind, version) in RECORDED:
                recording[path] = {"feeds": {x.name: [s.tolist() for s in data[x]] for x in data}}
    for (path, job, found), truth in zip(cases, original([job for _, job, _ in cases])):
        yield path, found, truth
        if options.record and path in recording:
            recording[path]["outputs"] = truth[0] if job[0] == "describe" else truth
            shutil.copyfile(path, FIXTURES / path)
            text = json.dumps(json.loads(json.dumps(recording[path]), parse_float=_short))
            (FIXTURES / path).with_suffix(".json").write_text(text + "\n")
    converted = ["kept_4.dnn.model", "kept_31.dnn.model"]
    for path, found in zip(converted, original([["evaluate", path] for path in converted])):
        yield path, found, evaluate(path)


def _short(text):
    return float("{:.7g}".format(float(text)))


def check_large(options):
    _, truth = original([["save_large", "large"], ["sums", "large"]])
    yield "their large file", sums("large"), truth
    save_large("large")
    yield "our large file", original([["sums", "large"]])[0], truth


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices="graphs checkpoints versions large work".split())
    parser.add_argument("folder", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    if options.check == "work":
        return work(options.folder)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for label, found, expected in globals()["check_" + options.check](options):
            results.append(agree(found, expected))
            if not results[-1]:
                print("FAILED {}\n  {:.300}\n  {:.300}".format(label, str(found), str(expected)))
        os.chdir(str(HERE))
    print("{} of {} agree".format(sum(results), len(results)))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
