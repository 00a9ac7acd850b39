"""The loaders, on small files in a local folder."""

import gzip
import io
import logging
import os
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.neon.data.imdb import pad_sentences, preprocess_text
from ngraph.frontends.neon.data.librispeech import ingest_librispeech
from ngraph.frontends.neon.logging import PBStreamHandler, ProgressBar
from ngraph.util.persist import fetch_file, get_data_cache_or_nothing, pickle_load


def pack(name, files):
    with tarfile.open(name, "w:gz") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def test_mnist_of_any_size():
    part = np.ones((3, 784), np.uint8), np.arange(3)
    Path("mnist.pkl.gz").write_bytes(gzip.compress(pickle.dumps((part, part), 2)))
    train, _ = neon.MNIST().load_data()
    assert neon.ArrayIterator(train, 2).make_placeholders()["image"].axes.lengths == (2, 28, 28)


def test_a_data_file_cannot_run_code():
    Path("imdb.pkl").write_bytes(pickle.dumps(print))
    with pytest.raises(ValueError, match=r"imdb.pkl: it names builtins.print"):
        neon.IMDB().load_data()


def test_pickle_load_reads_arrays_and_nothing_that_runs():
    assert pickle_load(io.BytesIO(pickle.dumps({"x": np.arange(2)}, 2)))["x"].tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"names builtins\.print"):
        pickle_load(io.BytesIO(pickle.dumps(print)))


def test_cifar_from_its_archive_or_its_folder():
    part = pickle.dumps(
        {"data": np.zeros((2, 3072), np.uint8), "labels": [1, 2], "coarse_labels": [3, 4]}
    )
    pack(
        "cifar-100-python.tar.gz", {f"cifar-100-python/{name}": part for name in ("train", "test")}
    )
    assert neon.CIFAR100().load_data()[1]["label"]["data"].tolist() == [3, 4]
    Path("cifar-10-batches-py").mkdir()
    for name in ("test_batch", *(f"data_batch_{i}" for i in range(1, 6))):
        Path("cifar-10-batches-py", name).write_bytes(part)
    assert neon.CIFAR10().load_data()[0]["image"]["data"].shape == (10, 3, 32, 32)


def test_imdb_pads_cuts_and_marks_rare_words():
    Path("imdb.pkl").write_bytes(pickle.dumps(([[0, 9], [1, 2, 3, 4]], [0, 1])))
    data = neon.IMDB(vocab_size=10, sentence_length=4, shuffle=False).load_data(0.5)
    assert [data[k]["review"]["data"].tolist() for k in data] == [[[0, 1, 3, 2]], [[4, 5, 6, 7]]]


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r")],
)
def test_text_files_however_they_were_saved(encoding, end):
    for part in ("train", "test", "valid"):
        Path(f"ptb.{part}.txt").write_text("ba c\n", encoding, newline=end)
    assert neon.PTB().load_data()["test"]["tgt_txt"].tolist() == [2, 1, 4, 0, 3]
    assert neon.PTB(use_words=True).load_data()["train"]["inp_txt"].tolist() == [0, 1]
    assert neon.Shakespeare(".", filename="ptb.test.txt", train_split=0.4).test.tolist() == [0] * 3
    Path("tsp.txt").write_text("0 0 1 0\t.5 1 output 1 3 2 1 \n\n", encoding, newline=end)
    tours = neon.TSP("tsp.txt", "tsp.txt").load_data()["train"]
    assert (tours["inp_txt"].shape, tours["tgt_txt"].tolist()) == ((1, 3, 2), [[0, 2, 1]])
    assert tours["teacher_tgt"].tolist() == [[[0, 0], [0.5, 1], [1, 0]]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"0 0 1 1 output 1 1 1", "it is not a tour of 2 cities"),
        (b"0 0 1 1 1 2 1", "it lacks the word output"),
        (b"0 0 1 nan output 1 2 1", "a coordinate is not a finite number"),
        (b"caf\xe9 ", "it lacks the word output"),
    ],
)
def test_a_bad_tour_names_its_line(line, cause):
    Path("tsp.txt").write_bytes(b"0 0 1 1 output 1 2 1\n" + line)
    with pytest.raises(ValueError, match=f"tsp.txt, line 2: {cause}"):
        neon.TSP("tsp.txt", "tsp.txt").load_data()


def test_librispeech_manifest():
    pack("dev-clean.tar.gz", {"LibriSpeech/1/1.trans.txt": b" \r\n1-0\tGOOD DAY"})
    audio = Path("dev-clean/LibriSpeech/1/1-0.flac").resolve()
    assert Path(neon.Librispeech().load_data()).read_text() == f"@FILE\tSTRING\n{audio}\tGOOD DAY\n"
    ingest_librispeech("dev-clean/LibriSpeech/1", "near.tsv", absolute_paths=False)
    assert Path("near.tsv").read_text() == "@FILE\tSTRING\n1-0.flac\tGOOD DAY\n"


def test_the_cache_folder_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("NGRAPH_DATA_CACHE_DIR", "cache")
    assert Path(get_data_cache_or_nothing("part")) == Path("cache/part") and Path("cache").is_dir()
    monkeypatch.delenv("NGRAPH_DATA_CACHE_DIR")
    assert get_data_cache_or_nothing("part") == ""


def test_a_download_is_whole_or_absent():
    Path("source").write_text("abc")
    fetch_file(Path.cwd().as_uri(), "source", "copy")
    with pytest.raises(OSError, match="put it at other"):
        fetch_file(Path.cwd().as_uri(), "absent", "other")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "source": "abc",
        "copy": "abc",
    }


def test_a_script_may_define_an_option_again_and_read_a_config_file():
    parser = neon.NgraphArgparser(default_config_files=[], default_overrides={"eval_freq": 3})
    parser.add_argument("--epochs", default="many")
    Path("run.cfg").write_text("batch_size = 7", "utf-16")
    args = parser.parse_args(["-c", "run.cfg"])
    assert (args.epochs, args.batch_size, args.eval_freq) == ("many", 7, 3)


def test_the_loop_reports_the_mean_of_each_whole_interval(capsys):
    step, data = (lambda batch: {"batch_cost": batch[0][0]}), neon.ArrayIterator(np.arange(4.0), 1)
    callbacks = neon.make_default_callbacks(None, None, 2, step, 4)
    callbacks.append(neon.RunTimerCallback())
    neon.loop_train(data, step, callbacks)
    assert "Interval 2 Iteration 4 complete.  Avg Train cost: 2.5" in capsys.readouterr().out
    assert set(callbacks.callback_data["time/train"]) == {"start_time", "end_time"}


def test_log_lines_pass_a_progress_bar(capsys):
    for item in ProgressBar(total=1)(["one"]):
        PBStreamHandler().emit(logging.makeLogRecord({"msg": item}))
    assert capsys.readouterr().out == "one\n"


def test_texts_are_cut_to_the_vocabulary_and_padded():
    assert preprocess_text([[0, 9]], 5) == [[1, 3, 2]]
    assert preprocess_text([[0, 9]], 5, oov=None) == [[1, 3]]
    assert pad_sentences([[7]], 0, 2, "right").tolist() == [[7, 0]]
    with pytest.raises(ValueError, match="lefft"):
        pad_sentences([[7]], 0, 2, "lefft")


def test_overlapping_windows_each_come_once_in_a_pass():
    batches = neon.SequentialArrayIterator({"x": np.arange(12)}, 4, 4, stride=1)
    assert sorted(start for batch in batches for start in batch["x"][:, 0]) == list(range(12))


def parse(*words, **options):
    return neon.NgraphArgparser(default_config_files=[], **options).parse_args(words)


def test_the_seed_option_seeds_numpy():
    wanted = np.random.RandomState(0).rand()
    for options in ({}, {"default_overrides": {"rng_seed": 0}}):
        parse(*([] if options else ["--rng_seed", "0"]), **options)
        assert np.random.rand() == wanted
    parse()
    assert np.random.rand() != wanted
    with pytest.raises(SystemExit):
        parse("-r", "-1")
    with pytest.raises(ValueError, match="'seed'"):
        parse(default_overrides={"seed": 1})


def test_the_log_options_set_up_logging(monkeypatch, capsys):
    root = logging.RootLogger(logging.WARNING)
    monkeypatch.setattr(logging, "root", root)
    parse()
    assert not root.handlers
    for _ in range(2):
        parse("-l", "logs/run.txt", "-vv")
    root.info("said")
    root.debug("whispered")
    for handler in root.handlers:
        handler.close()
    assert Path("logs/run.txt").read_text() == "said\n"
    assert capsys.readouterr().out == "said\nwhispered\n"


def test_the_loop_runs_the_step_once_for_each_batch():
    for chosen in (lambda step: [], lambda step: [neon.TrainCostCallback(step)]):
        seen = []

        def step(batch, seen=seen):
            seen.append(batch["iteration"])
            return {"batch_cost": 0}

        callbacks = neon.CallbackContainer(None, None, 2, chosen(step))
        neon.loop_train(neon.ArrayIterator(np.arange(2), 1), step, callbacks)
        assert seen == [1, 2]
    with pytest.raises(ValueError, match="another computation"):
        neon.loop_train([], print, callbacks)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_cost_log_stays_private_and_can_be_written_again():
    Path("log.h5").touch(0o600)
    containers = [neon.CallbackContainer(None, "log.h5", count) for count in (1, 2)]
    assert [x.callback_data["config"].attrs["total_iterations"] for x in containers] == [1, 2]
    assert Path("log.h5").stat().st_mode & 0o777 == 0o600


def test_evaluation_drops_wrapped_examples_wherever_the_batch_axis_is():
    values = np.arange(12.0).reshape(3, 4)
    data = neon.ArrayIterator({"x": {"data": values, "axes": ("N", "F")}}, 2)
    inputs = data.make_placeholders()
    outputs = {"turned": ng.Transpose(inputs["x"])}
    bound = neon.make_bound_computation(ng.transformers.make_transformer(), outputs, inputs)
    assert neon.loop_eval(data, bound) == {"turned": 5.5}
