import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

from regrad.io.pickles import Refused
from regrad_cli.run import rules
from regrad_cli.run.old import versions
from regrad_cli.run.views import supplied

PROGRAMS = Path(__file__).parents[2] / "fixtures" / "old_programs"


def test_every_stand_in_exists():
    members = [x for table in rules.MEMBERS.values() for x in table]
    for rule in [*(x for _, x in rules.NAMES), *rules.BUILTINS.values(), *members]:
        assert not rule.supply or supplied(rule.supply) is not None, rule


def test_python_2_prints_what_it_printed(old, capsys):
    """The recording is from Python 2.7.18 with NumPy 1.16.6."""
    old((PROGRAMS / "python2.txt").read_text("utf-8"), python="2")
    assert capsys.readouterr().out == (PROGRAMS / "python2_printed.txt").read_text("utf-8")


def test_future_imports_hold_in_python_2(old, capsys):
    old("from __future__ import division, print_function\nprint(1 / 2, 010L, end='')", python="2")
    assert capsys.readouterr().out == "0.5 8"


def test_what_python_2_alone_could_do_is_refused(old):
    with pytest.raises(NotImplementedError, match="exec cannot set x"):
        old("def f():\n  x = 1\n  exec 'x = 2'\n  return x\nf()", python="2")


def test_lines_are_kept_where_the_translation_adds_some(old):
    with pytest.raises(ZeroDivisionError) as caught:
        old("def f((a, b)):\n  print a\n  return a / b\nf((1, 0))", python="2")
    assert caught.traceback[-1].lineno + 1 == 3


def test_numpy_of_2018_is_for_the_program_alone(old):
    found = old("""
        import numpy as np
        from numpy import product
        one = np.ones((1, 1))
        got = np.float, product([2, 3]), len(np.linspace(0, 1, 5.0)), int(one), "%.1f" % one
        got += np.array([[1], [1, 2]]).dtype, np.array(one, copy=False, dtype="f").dtype
        """)
    assert found["got"] == (float, 6, 5, 1, "1.0", object, np.float32)
    assert not hasattr(sys.modules["numpy"], "float")
    assert pickle.loads(pickle.dumps(found["np"].zeros))(2.0).shape == (2,)
    with pytest.raises(AttributeError):
        old("import numpy as np; np.float", numpy="2")


def test_a_warning_names_the_programs_line(old):
    with warnings.catch_warnings(record=True, action="always") as caught:
        old("import numpy as np\nx = np.zeros(1)\nx / x")
    assert [(x.filename, x.lineno) for x in caught] == [("old.py", 3)]


def test_what_a_program_sets_on_a_module_is_set_on_the_real_one(old, monkeypatch):
    monkeypatch.setattr("time.marked", None, raising=False)
    assert old("import time\ntime.marked = 3\nseen = time.marked")["seen"] == 3
    assert sys.modules["time"].marked == 3


def test_arrays_of_objects_load_if_they_are_plain_data(old):
    found = old("""
        import numpy as np
        np.save("a.npy", {"w": np.ones(1)})
        np.savez("b.npz", rows=[[1], [2, 3]])
        got = np.load("a.npy").item()["w"].tolist(), np.load("b.npz")["rows"].tolist()
        np.save("c.npy", [print])
        """)
    assert found["got"] == ([1.0], [[1], [2, 3]])
    with pytest.raises(Refused):
        old("import numpy as np; np.load('c.npy')")


def test_python_3_reads_the_arrays_that_python_2_pickled(old):
    Path("old.pkl").write_bytes(b"S'\\xff'\n.")
    assert old("import pickle; got = pickle.load(open('old.pkl', 'rb'))")["got"] == "\xff"


def test_data_frames_have_their_old_methods(old):
    pytest.importorskip("pandas")
    found = old("""
        import pandas
        got = pandas.DataFrame({"a": [1]}).append({"a": 2}, ignore_index=True).as_matrix()
        """)
    assert found["got"].tolist() == [[1], [2]]


def test_a_plot_takes_arrays_of_one_among_its_numbers(old):
    found = old("""
        import numpy as np
        from matplotlib.figure import Figure
        (line,) = Figure().subplots().plot([0, np.ones(1)])
        """)
    assert found["line"].get_ydata().tolist() == [0, 1]


def test_scipy_misc_stretches_floats_and_resizes(old):
    found = old("""
        import scipy.misc
        scipy.misc.imsave("grey.png", scipy.array([[0.0, 0.5, 1.0]] * 2))
        image = scipy.misc.imread("grey.png")
        shapes = [scipy.misc.imresize(image, x).shape for x in (200, 2.0, (4, 6))]
        """)
    assert found["image"].tolist() == [[0, 128, 255]] * 2 and found["shapes"] == [(4, 6)] * 3


def test_folds_are_made_with_their_data(old):
    found = old("""
        from sklearn import cross_validation
        from sklearn.cross_validation import train_test_split
        folds = [test.tolist() for _, test in cross_validation.KFold(4, n_folds=2)]
        """)
    assert found["folds"] == [[0, 1], [2, 3]]


def test_a_search_has_its_grid_scores(old):
    found = old("""
        from sklearn import dummy, grid_search
        model = dummy.DummyClassifier(strategy="constant")
        search = grid_search.GridSearchCV(model, {"constant": [0, 1]}, cv=2)
        scores = search.fit([[0]] * 8, [0, 0] + [1] * 6).grid_scores_
        """)
    assert [(x.parameters["constant"], x[1]) for x in found["scores"]] == [(0, 0.25), (1, 0.75)]


def test_versions_compare_by_their_numbers():
    assert versions.LooseVersion("2.10") > "2.9.1" and versions.strtobool("No") == 0
    assert versions.StrictVersion("1.0b1") < versions.StrictVersion("1.0") == "1.0.0"


def test_a_missing_gpu_is_the_cpu_unless_it_is_required(old, capsys, monkeypatch):
    monkeypatch.setattr("regrad.runtime.accelerators", list)
    text = "import cntk as C\nused = [str(C.device.gpu(3)), str(C.DeviceDescriptor.gpu_device(3))]"
    assert old(text)["used"] == ["CPU", "CPU"]
    assert capsys.readouterr().err.count("no GPU 3") == 1
    with pytest.raises(ValueError, match="no GPU 3"):
        old(text, require_gpu=True)


def test_in_cntks_betas_rows_are_sequences_of_one_step(old):
    found = old(
        """
        from cntk import Trainer
        from cntk.learner import sgd, learning_rate_schedule, UnitType
        from cntk.layers import Recurrence
        from cntk.ops import *
        from cntk.utils import get_train_loss
        x, y, rows = input_variable(2), input_variable(2), np.eye(2, dtype=np.float)
        z = times(x, parameter((2, 2), init=0))
        learner = sgd(z.parameters, learning_rate_schedule(0.1, UnitType.minibatch))
        trainer = Trainer(z, cross_entropy_with_softmax(z, y), classification_error(z, y), learner)
        trainer.train_minibatch({x: rows.astype("f"), y: rows.astype("f")})
        loss, sums = get_train_loss(trainer), Recurrence(plus)(x).eval({x: rows.astype("f")})
        shapes = splice([x, y], 0).shape, transpose(constant(0, (2, 3, 4))).shape
        sums_of_numbers = sum([1, 2]), sum(x for x in [1, 2])
        """,
        cntk="beta",
    )
    assert found["loss"] == pytest.approx(np.log(2))
    assert found["sums"].tolist() == [[[1, 0]], [[0, 1]]]
    assert found["shapes"] == ((4,), (3, 2, 4)) and found["sums_of_numbers"] == (3, 3)


def test_in_a_neupy_program_tensorflow_is_neupys(old):
    from neupy import tf

    found = old("import tensorflow as tf\nfrom tensorflow.nn import relu", neupy="0.8")
    assert found["tf"] is tf and found["relu"] is tf.nn.relu


def test_the_minimum_keeps_the_shape_that_the_function_gives(old):
    found = old("""
        import numpy as np, scipy.optimize as opt
        least = opt.minimize(lambda x: (x * x + 1, 2 * x), np.ones(1), jac=True).fun[0]
        """)
    assert found["least"] == pytest.approx(1)


def test_a_merge_on_a_column_keeps_the_other_index(old):
    pytest.importorskip("pandas")
    found = old("""
        import pandas as pd
        hours = pd.DataFrame({"day": [1, 1, 2]}, index=["a", "b", "c"])
        days = pd.DataFrame({"day": [1, 2], "peak": [10, 20]})
        both = pd.merge(hours, days, right_index=True, on="day")
        """)
    assert found["both"]["peak"].to_dict() == {"a": 10, "b": 10, "c": 20}


def test_frequencies_have_their_old_letters(old):
    pytest.importorskip("pandas")
    found = old("""
        import pandas as pd
        hours = pd.Series(1, pd.date_range("2017-01-31", periods=3, freq="12H"))
        months = hours.resample("M").sum().tolist()
        """)
    assert found["months"] == [2, 1]


def test_a_number_is_a_position_in_a_series_with_other_labels(old):
    pytest.importorskip("pandas")
    found = old("""
        import pandas as pd
        named, numbered = pd.Series([1.0, 2.0], ["a", "b"]), pd.Series([1.0, 2.0], [1, 0])
        named[1] = named[0] + 4
        named[-2] += 1
        numbered[7] = numbered[0]
        """)
    assert found["named"].to_dict() == {"a": 2, "b": 5}
    assert found["numbered"].to_dict() == {1: 1, 0: 2, 7: 2}


def test_a_distance_takes_a_batch_of_one(old):
    found = old("from scipy.spatial.distance import euclidean\ngap = euclidean([[3, 4]], [[0, 0]])")
    assert found["gap"] == 5
