from pathlib import Path

import pytest

from regrad_cli.run.program import Program

NEUPY = "from neupy import algorithms\n"


@pytest.mark.parametrize(
    ("main", "helper", "release"),
    [
        ("import helper", "print 'a'", "python 2"),
        ("import helper", "print >>f, 'a'", "python 2"),
        ("sys.path.append(join(here, 'lib'))\nimport more", "", "python 2"),
        ("import cPickle", "", "python 2"),
        ("def f(): xrange(2)", "", "python 2"),
        ("import helper", "def unused(): xrange(2)", "python 3"),
        ("import helper, cudamat", "def f(): xrange(2)", "python 2"),
        ("try: import cPickle\nexcept ImportError: pass", "", "python 3"),
        ("from six.moves import xrange\nxrange(2)", "", "python 3"),
        ("import helper\nprint(f'{1}')", "print 'a'", "python 3"),
        ("print(1)", "print 'a'", "python 3"),
        ("f(async=True)", "", "python 3"),
        ("from cntk.learner import sgd", "", "cntk beta"),
        ("import cntk as C\nC.Trainer(z, loss, error, [learner])", "", "cntk beta"),
        ("import cntk as C\nC.Trainer(z, criterion, learner, [printer])", "", "cntk 2.7"),
        ("import cntk as C\nC.Trainer(z, (loss, error), learner, learning_log)", "", "cntk 2.7"),
        ("import helper, cntk.utils", "C.sequence.input_variable(1)", "cntk 2.7"),
        ("from cntk import *\nLocalExecutionContext('a')", "", "cntk 1.5"),
        (NEUPY + "algorithms.Momentum(net, error='mse')", "", "neupy 0.6"),
        (NEUPY + "algorithms.Momentum((2, 3, 1))", "", "neupy 0.6"),
        (NEUPY + "import helper", "import theano", "neupy 0.6"),
        (NEUPY + "import tensorflow\nalgorithms.Adam(net, error=f)", "", "neupy 0.8"),
        (NEUPY + "algorithms.PNN(std=1)", "", "neupy 0.8"),
    ],
)
def test_the_release_is_worked_out_from_all_files(write, main, helper, release):
    write(main=main, helper=helper, lib__more="print 1")
    program = Program([str(Path.cwd())])
    program.add_file(Path("main.py").absolute())
    assert program.era({})[0].has(release)
