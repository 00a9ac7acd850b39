import gzip
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from deepnet import compute_data_stats, deepnet_pb2, util
from deepnet.datahandler import DataHandler, DataWriter, Disk, GetBytes, GetDataHandles

X = np.arange(30.0).reshape(10, 3)


def handler(pattern, more="", width=3, top="", batchsize=4, training=True, **settings):
    entry = f'name: "x" file_pattern: "{pattern}" size: 10 dimensions: {width} {more}'
    Path("d.pbtxt").write_text(f"{top} data {{ {entry} }}")
    op = deepnet_pb2.Operation(data_proto="d.pbtxt", batchsize=batchsize, get_last_piece=True)
    return DataHandler(op, ["x"], [deepnet_pb2.Hyperparams(**settings)], training=training)


def whole(source):
    return np.concatenate([source.Get()[0].asarray().T for _ in range(source.num_batches)])


def pickled(path, value):
    Path(path).write_bytes(gzip.compress(pickle.dumps(value, 2)))


WRITERS = {
    "npy": lambda path, x: np.save(path, x.astype(np.uint8)),
    "txt": np.savetxt,
    "npz": lambda path, x: Disk.SaveSparse(path, scipy.sparse.csr_matrix(x)),
    "mat": lambda path, x: scipy.io.savemat(path, {"rows": x}),
    "p": pickled,
    "spec": lambda path, x: pickled(path, {"rows": x.T}),
}


@pytest.mark.parametrize("memory", ["4G", "8"])
@pytest.mark.parametrize("kind", WRITERS)
def test_files_of_each_format_are_joined_in_order(kind, memory):
    for number, part in enumerate([X[:6], X[6:7], X[7:]]):
        WRITERS[kind](f"x{number}.{kind}", part)
    key = 'key: "rows"' if kind in ("mat", "spec") else ""
    source = handler(f"x*.{kind}", key, top=f'main_memory: "{memory}"')
    assert np.array_equal(whole(source), X) and np.array_equal(whole(source), X)


def test_text_from_powershell_behind_a_windows_path():
    Path("new").mkdir()
    rows = "\n\n".join("\t".join(map('"{}"'.format, row)) for row in X)
    Path("new/table.txt").write_text(rows, "utf-16", newline="\r\n")
    assert np.array_equal(whole(handler(r"new\table.txt")), X)


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1 2,5 3", ".*'2,5'"), ("1 2", "it has 2 values"), ("#DIV/0! 2 3", "#DIV/0! is a")],
)
def test_a_bad_row_of_text_names_its_line(row, cause):
    Path("x.txt").write_text(f"# rows\n\n1 2 3\n{row}\n")
    with pytest.raises(ValueError, match=f"x.txt: line 4: {cause}"):
        handler("x.txt")


def test_rows_beyond_the_size_are_not_dropped_in_silence():
    np.save("x.npy", np.ones((12, 3)))
    with pytest.warns(UserWarning, match="12 examples, so the last are not used"):
        handler("x.npy")


def test_a_sparse_index_outside_the_matrix_is_refused():
    matrix = scipy.sparse.csc_matrix(X)
    matrix.indices[0] = 10**9
    pickled("x.p", matrix)
    scipy.sparse.save_npz("x.npz", matrix)
    for name in ("x.p", "x.npz"):
        with pytest.raises(ValueError, match=f"cannot use {name}"):
            handler(name)


def test_an_empty_sparse_matrix_with_damaged_pointers_is_refused():
    np.savez("x.npz", data=[], indices=np.int32([]), indptr=[0, 99, *[0] * 9], shape=(10, 3))
    with pytest.raises(ValueError, match="cannot use x"):
        handler("x.npz")


def test_computed_statistics_standardise_the_data():
    np.save("x.npy", X * [1, 2, 0])
    handler("x.npy")
    compute_data_stats.main(["d.pbtxt", "stats", "x", "3"])
    found = whole(handler("x.npy", 'stats_file: "stats.npz"', normalize=True))
    np.testing.assert_allclose([found.mean(0), found.std(0)], [[0, 0, 0], [1, 1, 0]], atol=1e-6)


def test_windows_repeat_the_ends_of_each_sequence():
    np.save("x0.npy", np.arange(4))
    np.save("x1.npy", np.arange(4, 10))
    found = whole(handler("x?.npy", "seq: true", 1, left_window=1, right_window=2))
    assert found[[0, 3, 4]].tolist() == [[0, 0, 1, 2], [2, 3, 3, 3], [4, 4, 5, 6]]


def test_shifts_and_noise_are_for_training_only():
    image = np.arange(4 * 4 * 3).reshape(4, 4, 3)
    np.save("x.npy", np.tile(image.ravel(), (10, 1)))
    options = {"width": 48, "shift": True, "shift_amt_x": 1, "add_noise": True}
    assert (whole(handler("x.npy", training=False, **options)) == image[1:3, 1:3].ravel()).all()
    np.random.seed(0)
    moved = whole(handler("x.npy", **options))
    crops = {tuple(image[top : top + 2, 1:3].ravel()) for top in range(3)}
    assert set(map(tuple, moved.round())) == crops
    assert 0.007 < (moved - moved.round()).std() < 0.013


def test_writer_splits_its_rows_among_numbered_files():
    writer = DataWriter(["x"], "written", "48", [3], 10)
    writer.Submit([X[:9]])
    writer.Submit([X[9:]])
    assert writer.Commit() == [10]
    assert np.array_equal(np.load("written/x-00003-of-00003.npy"), X[8:])
    assert np.array_equal(whole(handler("written/*")), X)


def test_writer_leaves_no_files_of_an_earlier_run():
    first = DataWriter(["x", "x2"], "written", "96", [3, 3], 10)
    first.Submit([X, X])
    first.Commit()
    second = DataWriter(["x"], "written", "48", [3], 10)
    second.SubmitOne(0, -X[:4])
    with pytest.raises(ValueError, match="empty"):
        handler("written/x-*")
    third = DataWriter(["x"], "written", "1K", [3], 10)
    third.Submit([-X])
    third.Commit()
    assert np.array_equal(whole(handler("written/x-*")), -X)
    assert np.array_equal(whole(handler("written/x2-*")), X)


@pytest.mark.filterwarnings("ignore:.*the last are not used")
@pytest.mark.parametrize("array", [X, scipy.sparse.csc_matrix(X)], ids=["dense", "sparse"])
def test_a_damaged_mat_file_is_an_error_and_no_crash(array):
    scipy.io.savemat("x.mat", {"before": "text", "x": array}, do_compression=True)
    assert np.array_equal(whole(handler("x.mat", 'key: "x"')), X)
    with pytest.raises(ValueError, match='"before" is not an array of numbers'):
        handler("x.mat", 'key: "before"')
    scipy.io.savemat("x.mat", {"x": array})
    good, refused = Path("x.mat").read_bytes(), set()
    for place, byte in itertools.product(range(128, 200, 4), (0, 14, 255)):
        Path("x.mat").write_bytes(good[:place] + bytes([byte]) + good[place + 1 :])
        try:
            whole(handler("x.mat", 'key: "x"'))
        except ValueError as error:
            refused.add((place, byte, "cannot use x.mat" in str(error)))
    assert (176, 0, True) in refused and all(named for *_, named in refused)


def test_skip_last_piece_false_keeps_the_short_batch():
    np.save("x.npy", X)
    handler("x.npy")
    op = deepnet_pb2.Operation(data_proto="d.pbtxt", batchsize=4, skip_last_piece=False)
    source, absent = GetDataHandles(op, [["x"], []], [deepnet_pb2.Hyperparams()])
    assert absent is None and [len(source.GetCPUBatches()[0]) for _ in range(4)] == [4, 4, 2, 4]


def test_helpers_for_sizes_and_single_files():
    assert [GetBytes(x) for x in ("12", "2K", "1.5M", "1G")] == [12, 2048, 3 * 2**19, 2**30]
    Disk.SaveSparse("x", scipy.sparse.coo_matrix(X))
    assert np.array_equal(Disk.LoadSparse("x.npz").toarray(), X)


def test_saved_variables_load_again():
    util.save("both.dat", "x y", {"x": X, "y": np.float32(2)})
    found = {}
    util.load("both.dat", found)
    assert np.array_equal(found["x"], X) and found["y"] == 2
