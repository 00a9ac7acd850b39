"""CSV files for regrad predict."""

import json
from pathlib import Path

import pytest

import cntk as C


@pytest.fixture
def predict(regrad):
    """Runs a model that returns its inputs side by side. Gives the rows, or the error."""

    def run(text, options="", **widths):
        inputs = [C.input_variable(n, name=name) for name, n in (widths or {"x": 2}).items()]
        C.plus(C.splice(*inputs), 0, name="y").save("echo.model")
        Path("x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        status, out, err = regrad("predict", "echo.model", "x.csv", "--json", *options.split())
        assert not (status and out)
        return err if status else [x["outputs"]["y"] for x in json.loads(out)]

    return run


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0,1\n1200,2.5\n-900,1\n", "--header 1"),
        (",0,1\n0,1200,2.5\n1,-900,1\n", ""),
        (",Unnamed: 0,a,b\n0,7,1200,2.5\n1,3,-900,1\n", ""),
        ('"","a","b"\n"first",1200,2.5\n"second",-900,1\n', ""),
        ("# 2 rows\n# x2 x1\n2.5  1.2e3\n1\t-900.\n", ""),
        ('Report,\n,\na,"b\n(net)"\nkg,m2\n1200,2.5\n\n-900,True\n,\n', ""),
        ("Rows:,2\na,b\n1200,2.5\n-900,1\n", "--header 2"),
        ("Größe;Maß\r1.200;2,5\r-900;1".encode("cp1252"), ""),
        ('sep=,\n"1,200",2.5\n\N{MINUS SIGN}900,1\n', ""),
        ("1\N{NO-BREAK SPACE}200,0;2,5\n-900;1\n", ""),
        ("1,200;2.500\n-900;1\n", "--decimal point"),
        ("1.200\t2,500\n-900\t1\n", "--decimal comma"),
        ("1200,2.500\n-900,1\n", ""),
        ('name,X_1,x_0\n"A, b",2.5,1200\n,1,-900\n', ""),
        ("x2,x1,\n2.5,1200,0\n1,-900,1\n", ""),
        ("id,a,b,label\n1,1200,2.5,cat\n2,-900,1,\n", "--field x=a:b"),
        ("2.5,cat,1200\n1,dog,-900\n", "--field x=3,1"),
    ],
)
def test_a_table_is_read_however_it_was_saved(predict, text, options):
    assert predict(text, options) == [[1200, 2.5], [-900, 1]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("0,1\n1.5,2\n", "Pass --header 1"),
        ("2019,2020\n1.5,2.0\n3.0,4.5\n", "Pass --header 1"),
        (",a\n0,1.5\n", "gives 1 columns for x"),
        ("a,b,label\n1,2,3\n", "--field x="),
        ("1,2\n3\n", "line 2 has 1 values"),
        ("a,b\n1,5,2,5\n", "line 2 has 4 values"),
        ("1,2\n,\n3,4\n", "line 2: a value is missing"),
        ("a,b\n,\n3,4\n", "line 2: a value is missing"),
        ("1,2\n3,\n", "line 2, column 2: a value is missing"),
        ("id,x1,x2\nAnn,,\nBob,1,2\n", "line 2, column 2"),
        ("NaN,n/a\n1,2\n", "line 1, column 1: 'NaN'"),
        ("a,b\n$5,6 kg\n1,2\n", "line 2, column 1: '$5'"),
        ("id7,2\n1,2\n", "line 1, column 1"),
        ("900;2\n1,200;3\n", "line 2: '1,200' may have a decimal comma"),
        ("1.200;2\n900;3\n", "line 1: '1.200' may have a decimal point"),
        ("1,5;2\n1.5;2\n", "line 2, column 1: '1.5' has another decimal mark: line 1"),
        ("1,2\n1e39,2\n", "line 2: a number is too large"),
        ('x1,x2,name\n1,2,"Ann\n3,4,Bob\n', "line 2: unexpected end of data"),
        ("a,b\n", "no rows"),
    ],
)
def test_what_is_faulty_or_ambiguous_is_named(predict, text, problem):
    assert problem in predict(text)


def test_a_row_of_column_numbers_can_be_a_sample(predict):
    assert predict("0,1\n2,3\n", "--header 0") == predict("a,b\n0,1\n2,3\n") == [[0, 1], [2, 3]]


def test_one_column_has_no_separator_to_tell_by(predict):
    assert "line 2: a value is missing" in predict("1\n\n2\n", x=1)
    assert "--decimal" in predict("1.200\n900\n", x=1)
    assert "--decimal comma" in predict("price\n1,5\n2,5\n", x=1)
    assert predict("price\n1,5\n2,5\n\n", "--decimal comma", x=1) == [[1.5], [2.5]]


def test_several_inputs_take_their_columns_by_name(predict):
    text = "Net Weight,note,age\n1,a,2\n"
    assert "gives 0 columns" in predict("a,b\n1,2\n", "--field x=b:a")
    assert predict(text, age=1, net_weight=1) == [[2, 1]]
    assert "--field years=" in predict(text, years=1, net_weight=1)
    assert predict(text, "--field years=age", years=1, net_weight=1) == [[2, 1]]
