import multiprocessing
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from cntk import io
from cntk.io import _source


def text(data, **stream):
    Path("a.ctf").write_text(data)
    return io.CTFDeserializer("a.ctf", {"x": io.StreamDef("x", 2, **stream)})


def everything(deserializer):
    source = io.MinibatchSource(deserializer, randomize=False, max_sweeps=1)
    return source.next_minibatch(99)[source["x"]].asarray().tolist()


def test_short_rows_are_padded_on_request():
    deserializer = text("|x 1\n|x 2 3\n")
    deserializer["padShortRows"] = True
    assert everything(deserializer) == [[[1, 0]], [[2, 3]]]


def test_sequence_ids_are_skipped_on_request():
    deserializer = text("0 |x 1 2\n0 |x 3 4\n")
    deserializer["skipSequenceIds"] = "true"
    assert everything(deserializer) == [[[1, 2]], [[3, 4]]]


def test_sequences_over_max_sequence_length_are_skipped():
    with pytest.warns(UserWarning, match="1 sequences of 'x' are over"):
        found = everything(text("0 |x 1 2\n0 |x 3 4\n1 |x 5 6\n", max_sequence_length=1))
    assert found == [[[5, 6]]]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: text("").__setitem__("precision", "double"), "cannot be assigned"),
        (lambda: text("").__setitem__("padShortRows", "yes"), "True or False"),
        (lambda: io.HTKFeatureDeserializer({"x": io.StreamDef("f", 1, scp="a")}), "a field"),
        (lambda: io.HTKFeatureDeserializer({"x": io.StreamDef(None, 1, True)}), "is_sparse"),
        (lambda: io.ImageDeserializer("a", {"x": io.StreamDef("image", 1, True)}), "is dense"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


class Slow(io.UserDeserializer):
    """Chunk i holds the number i. Reading holds a lock, and is slow enough to be done ahead."""

    def __init__(self):
        self.lock, self.threads = threading.Lock(), set()
        self.begun, self.allowed = threading.Event(), threading.Event()

    def stream_infos(self):
        return [io.StreamInformation("x", 0, "dense", np.float32, (1,))]

    def num_chunks(self):
        return 9

    def get_chunk(self, index):
        with self.lock:
            self.threads.add(threading.current_thread())
            if index == 1:
                self.begun.set()
                self.allowed.wait(20)
            time.sleep(0.005)
        return {"x": np.float32([[index]])}


def numbers(source, count):
    return [source.next_minibatch(1)[source["x"]].asarray().item() for _ in range(count)]


def test_without_multithreading_all_reading_is_in_the_callers_thread():
    slow = Slow()
    slow.allowed.set()
    source = io.MinibatchSource(slow, randomize=False, multithreaded_deserializer=False)
    assert numbers(source, 3) == [0, 1, 2] and slow.threads == {threading.current_thread()}


def in_a_child(function):
    def report():
        try:
            there.send(function())
        except RuntimeError as error:
            there.send(str(error))

    here, there = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    try:
        assert here.poll(20), "the child hangs"
        return here.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("read_ends", [True, False])
def test_a_child_forked_in_mid_read_gets_data_or_an_error(monkeypatch, read_ends):
    slow = Slow()
    source = io.MinibatchSource(slow, randomize=False)
    assert numbers(source, 1) == [0] and slow.begun.wait(20)
    if read_ends:
        threading.Timer(0.05, slow.allowed.set).start()
    else:
        monkeypatch.setattr(_source, "_WAIT_TO_FORK", 0)
    found = in_a_child(lambda: numbers(source, 4))
    slow.allowed.set()
    assert found == [1, 2, 3, 4] if read_ends else "Make a new source" in found
    assert numbers(source, 4) == [1, 2, 3, 4]
