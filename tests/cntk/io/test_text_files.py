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
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("|", "| "),
        CLEAN.replace(" |", "|"),
        CLEAN.replace("\n0 ", "\n"),
        CLEAN.replace("\n0 ", "\n00 "),
        CLEAN.replace("|y", "|xx été |y"),
        "|# a title\n\n" + CLEAN,
    ],
)
def test_an_untidy_file_reads_like_the_clean_one(untidy):
    assert sequences(source(untidy)) == [
        ([[1, 2], [3, 4]], [[0, 1, 0], [2, 0, 0]]),
        ([[5, 6.5]], [[0, 0, 1]]),
    ]


@pytest.mark.parametrize(
    "line",
    [
        *(f"|x 1 {x} |y 0:1" for x in ("two", "2 3", "2,5", "1-2", "1.2.3", "1e", ".", "-", "nan")),
        *(f"|x 1 2 |y {y}" for y in ("3:1", "0:", ":1", "0", "0:1:2", "0:1e39", "0:1\0", "0:1 |y")),
        "|x 1 2",
        "3 |x 1 2 |y 0:1",
    ],
)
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


_NUMBER = r"[-+]?([0-9]{1,25}(\.[0-9]{0,25})?|\.[0-9]{1,25})([eE][-+]?0{0,5}[0-9])?"


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.from_regex(_NUMBER, fullmatch=True), min_size=1, max_size=6))
def test_numbers_are_read_as_python_reads_them(words):
    words = [*words, "-0", "1e-45", "3.4028235e38", "1e-999", "16777217.0"]
    found = sequences(source("".join(f"|x {word} 7 |y 2:{word}\n" for word in words)))
    expected = np.float32([float(word) for word in words]).tolist()
    assert [x[0][0] for x, _ in found] == [y[0][2] for _, y in found] == expected


@pytest.mark.parametrize("text", ["|x 1 2 |y\n|y |x 3", "|x 1 2 |y\n|x 3 |y\n|x 4 5 |y\n"])
def test_a_short_row_is_refused(text):
    with pytest.raises(RuntimeError, match="line 2: the field 'x' has 1 of 2 values"):
        sequences(source(text))


@pytest.mark.parametrize("lost", range(1, len("|x 7 8 |y 0:1") + 2))
def test_a_file_that_is_cut_in_its_last_row_is_refused(lost):
    with pytest.raises(RuntimeError, match=r"data\.ctf, line 4"):
        sequences(source(f"{CLEAN}1 |x 7 8 |y 0:1"[:-lost]))


def test_a_last_line_may_lack_a_field_that_others_lack_too():
    text = "0 |x 1 2 |y 1:1\n0 |x 3 4\n1 |x 5 6 |y 2:1\n1 |x 7 8"
    assert sequences(source(text))[1] == ([[5, 6], [7, 8]], [[0, 0, 1]])


def test_a_file_that_shrinks_under_its_source_is_refused():
    reader = source(CLEAN)
    Path("data.ctf").write_text(CLEAN[:16])
    with pytest.raises(RuntimeError, match="has become shorter"):
        sequences(reader)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_field_may_have_an_accent(encoding):
    Path("a.ctf").write_text("|durée 3\n", encoding)
    reader = io.MinibatchSource(io.CTFDeserializer("a.ctf", {"x": io.StreamDef("durée", 1)}))
    assert reader.next_minibatch(1)[reader["x"]].asarray().item() == 3


def test_blank_and_skipped_lines_do_not_shift_one_file_against_another():
    Path("a.ctf").write_text("|# title\n|a 0\n\n|a one\n|a 2\n")
    Path("b.ctf").write_text("|b 0\n|b 1\n|b 2\n")
    parts = [io.CTFDeserializer(f"{x}.ctf", {x: io.StreamDef(x, 1)}) for x in "ab"]
    reader = io.MinibatchSource(parts, randomize=False, max_sweeps=1, max_errors=1)
    with pytest.warns(UserWarning, match="line 4"):
        batch = reader.next_minibatch(9)
    assert [batch[reader[x]].asarray().ravel().tolist() for x in "ab"] == [[0, 2], [0, 2]]


def test_a_checkpoint_resumes_a_shuffled_sweep():
    text = "".join(f"|x {i} 0 |y 0:1\n" for i in range(40))
    first = source(text, randomize=True)
    first.next_minibatch(9)
    state, second = first.get_checkpoint_state(), source(text, randomize=True)
    second.restore_from_checkpoint(state)
    rest = sequences(first)
    assert sequences(second) == rest
    assert len(rest) == 31 and np.any(np.diff([x[0][0] for x, _ in rest]) < 0)
