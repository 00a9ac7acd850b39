"""Binary, speech and text readers, on files that the cases write."""

import struct

import numpy as np
from kit import noise

import cntk as C
from cntk import io

LENGTHS = (3, 1, 4, 2, 5)


def drain(source, size, count=20):
    """Each minibatch's sequences, masks and counts, by stream name."""
    batches = []
    for _ in range(count):
        batch = source.next_minibatch(size)
        if not batch:
            break
        batches.append({stream.m_name: describe(stream, data) for stream, data in batch.items()})
    return batches


def describe(stream, data):
    like = C.sequence.input_variable(data.shape[2:], is_sparse=data.is_sparse)
    rows = C.times(like, np.eye(like.shape[0], dtype=np.float32)).eval({like: data})
    return [rows, data.num_samples, data.num_sequences, data.end_of_sweep]


def write_binary(path):
    """Two chunks, with a dense stream and a sparse one."""
    body, table = struct.pack("<8sI", b"nib_ktnc", 1), b""
    for lengths in (LENGTHS[:2], LENGTHS[2:]):
        table += struct.pack("<qII", len(body), len(lengths), sum(lengths))
        body += np.array(lengths, "<u4").tobytes()
        for n in lengths:
            body += struct.pack("<I", n) + noise(n, n, 2).tobytes()
        for n in lengths:
            body += struct.pack("<Ii", n, n + 1) + noise(n, n + 1).tobytes()
            body += np.array(list(range(n)) + [5] + [1] * (n - 1) + [2], "<i4").tobytes()
    header = struct.pack("<8sII", b"nib_ktnc", 2, 2)
    header += struct.pack("<BI1sBI", 0, 1, b"d", 0, 2) + struct.pack("<BI1sBI", 1, 1, b"s", 0, 6)
    with open(path, "wb") as file:
        file.write(body + header + table + struct.pack("<q", len(body)))


def case_binary_file():
    write_binary("data.bin")
    streams = io.StreamDefs(x=io.StreamDef("d", 2), y=io.StreamDef("s", 6, is_sparse=True))
    reader = io.CBFDeserializer("data.bin", streams)
    return {"read": drain(io.MinibatchSource(reader, randomize=False, max_sweeps=1), 6)}


def speech(shape=2, context=None, boundaries=False, **options):
    script, labels = [], ["#!MLF!#"]
    for index, n in enumerate(LENGTHS):
        with open("u%d.htk" % index, "wb") as file:
            file.write(struct.pack(">iihh", n + 1, 100000, 8, 9))
            file.write(noise(index, n + 1, 2).astype(">f4").tobytes())
        script.append("u%d.mfc=u%d.htk[1,%d]" % (index, index, n))
        labels += ['"u%d.lab"' % index, "0 100000 a"]
        labels += ["100000 %d %s" % (n * 100000, "bc"[index % 2])] * (n > 1) + ["."]
    for path, lines in (("all.scp", script), ("all.mlf", labels), ("states", "abc")):
        with open(path, "w") as file:
            file.write("\n".join(lines) + "\n")
    features = io.StreamDefs(x=io.StreamDef(shape=shape, context=context, scp="all.scp"))
    states = io.StreamDefs(y=io.StreamDef(shape=3, mlf="all.mlf"))
    readers = [
        io.HTKFeatureDeserializer(features),
        io.HTKMLFDeserializer("states", states, boundaries),
    ]
    return io.MinibatchSource(readers, randomize=False, max_sweeps=1, **options)


def case_speech_utterances():
    return {"plain": drain(speech(), 6), "boundaries": drain(speech(boundaries=True), 6)}


def case_speech_frames_with_context():
    source, seen = speech(2, (1, 1), frame_mode=True), []
    x, y = C.input_variable(6), C.input_variable(3, is_sparse=True)
    both = C.splice(x, C.times(y, np.eye(3, dtype=np.float32)))
    for _ in range(3):
        seen.append(both.eval(source.next_minibatch(5, {x: source["x"], y: source["y"]})))
    return {"seen": seen}


def text(**options):
    with open("data.ctf", "w") as file:
        for key, n in enumerate(LENGTHS):
            for step in range(n):
                file.write("%d |x %d %d |y %d:2\n" % (key, key, step, step))
    streams = io.StreamDefs(x=io.StreamDef("x", 2), y=io.StreamDef("y", 5, is_sparse=True))
    return io.MinibatchSource(io.CTFDeserializer("data.ctf", streams), randomize=False, **options)


def case_text_across_sweeps():
    sweeps, samples = text(max_sweeps=2), text(max_samples=20)
    return {"sweeps": drain(sweeps, 7), "samples": drain(samples, 4)}


def case_text_truncated():
    """A running total shows both the pieces and the state that is carried between them."""
    source, x = text(max_sweeps=1, truncation_length=2), C.sequence.input_variable(2)
    total = C.reduce_sum(C.square(C.layers.Recurrence(C.plus)(x + C.parameter(2, 1))))
    trainer, seen = C.Trainer(None, (total, None), C.sgd(total.parameters, 1e-4)), []
    while trainer.train_minibatch(source.next_minibatch(4, {x: source.streams.x})):
        count = trainer.previous_minibatch_sample_count
        seen.append([count, count * trainer.previous_minibatch_loss_average])
    return {"seen": seen}


def case_text_checkpoint():
    source = text(max_sweeps=2)
    source.next_minibatch(4)
    state = source.get_checkpoint_state()
    source.next_minibatch(9)
    source.restore_from_checkpoint(state)
    return {"read": drain(source, 9)}
