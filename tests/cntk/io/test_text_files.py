from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cntk as C
from cntk import io
from cntk.io import _chunks

CLEAN = "0 |x 1 2 |y 1:1\n0 |x 3 4 |y 0:2\n1 |x 5 6.5 |y 2:1\n"


def source(data, **options):
    Path("data.ctf").write_bytes(data if isinstance(data, bytes) else data.encode())
    streams = io.StreamDefs(x=io.StreamDef("x", 2), y=io.StreamDef("y", 3, is_sparse=True))
    options = {"randomize": False, "max_sweeps": 1} | options
    return io.MinibatchSource(io.CTFDeserializer("data.ctf", streams), **options)


def sequences(reader, size=7):
    x, y = C.sequence.input_variable(2), C.sequence.input_variable(3, is_sparse=True)
    found = []
    while batch := reader.next_minibatch(size, {x: reader["x"], y: reader["y"]}):
        pairs = zip(batch[x].as_sequences(x), batch[y].as_sequences(y))
        found += [(a.tolist(), b.toarray().tolist()) for a, b in pairs]
    return found


@pytest.mark.parametrize(
    "untidy",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("|y", "|# a note |y"),
        CLEAN.rstrip(),
    ],
)
def test_an_untidy_file_reads_like_the_clean_one(untidy):
    assert sequences(source(untidy)) == [
        ([[1, 2], [3, 4]], [[0, 1, 0], [2, 0, 0]]),
        ([[5, 6.5]], [[0, 0, 1]]),
    ]


@pytest.mark.parametrize("line", ["|x 1 two |y 0:1", "|x 1 2 3 |y 0:1", "|x 1 2 |y 3:1"])
def test_a_bad_line_is_named(line):
    with pytest.raises(RuntimeError, match=r"data\.ctf, line 4"):
        sequences(source(f"{CLEAN}2 {line}\n"))


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=30), st.integers(16, 200), st.booleans())
def test_each_sweep_has_each_sequence_once_however_the_file_is_cut(lengths, chunk, shuffled):
    text = "".join(f"{i} |x {i} {t} |y 0:1\n" for i, n in enumerate(lengths) for t in range(n))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_chunks, "CHUNK_BYTES", chunk)
        options = {"randomization_window_in_chunks": 2} if shuffled else {}
        found = [x for x, _ in sequences(source(text, randomize=shuffled, max_sweeps=2, **options))]
    expected = [[[i, t] for t in range(n)] for i, n in enumerate(lengths)]
    for sweep in found[: len(lengths)], found[len(lengths) :]:
        assert (sorted(sweep) if shuffled else sweep) == expected


def test_a_checkpoint_resumes_a_shuffled_sweep():
    text = "".join(f"|x {i} 0 |y 0:1\n" for i in range(40))
    first = source(text, randomize=True)
    first.next_minibatch(9)
    state, second = first.get_checkpoint_state(), source(text, randomize=True)
    second.restore_from_checkpoint(state)
    rest = sequences(first)
    assert sequences(second) == rest
    assert len(rest) == 31 and np.any(np.diff([x[0][0] for x, _ in rest]) < 0)
