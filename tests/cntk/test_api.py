"""Every public name of CNTK 2.7 exists, with the original's parameters and a docstring."""

import ast
import doctest
import enum
import importlib
import inspect
import pkgutil
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import cntk as C

LISTING = Path(__file__).parents[2] / "conformance" / "cntk_api.txt"

# Glue between the original's Python and C++ halves. docs/cntk.md names the calls that replace it.
BINDING_GLUE = re.compile(
    r"Value\.(copy_variable_value_to\w*|create_\w+_(float|double)|unpack_variable_value)"
    r"|\w+\.(\w+_overload_for_minibatchdata|set_need_to_update_master_parameter)"
    r"|UserDeserializer\.(chunk_infos|get_sequence_info|sequence_infos_for_chunk)"
    r"|UserMinibatchSource\.get_next_minibatch"
    r"|Function\.(clone_flattened|deserialize_method_name|evaluate|gradients|module_name"
    r"|(register_)?native_user_function|set_native)"
)
# These classes keep their properties on the instance.
INSTANCES = {
    "MinibatchData": lambda: C.io.MinibatchData(C.Value.one_hot([[0]], 2), 1, 1, False),
    "StreamConfiguration": lambda: C.io.StreamConfiguration("x", 2),
    "StreamInformation": lambda: C.io.StreamInformation("x", 0, "dense", np.float32, (2,)),
    "MinibatchSource": lambda: C.io.MinibatchSource(one_line_file()),
}


def one_line_file():
    Path("data.ctf").write_text("|x 1\n")
    return C.io.CTFDeserializer("data.ctf", C.io.StreamDefs(x=C.io.StreamDef("x", 1)))


def entries():
    """The module and the text of each entry, with a class's members as `Class.member`."""
    module, owner, found = None, None, []
    for line in LISTING.read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("["):
            module = line[1:-1]
        elif not line.startswith(" "):
            owner = re.match(r"class (\w+)", line)
            found.append([module, line])
        elif (
            owner
            and not line.startswith(" " * 5)
            and found[-1][1].count("(") == found[-1][1].count(")")
        ):
            found.append([module, f"{owner[1]}.{line.strip()}"])
        else:
            found[-1][1] += " " + line.strip()
    return found


def listed_parameters(text):
    """Pairs of a name and the text of its default, which is None if there is none."""
    depth, parts = 0, [""]
    for character in text:
        depth += (character in "([{<") - (character in ")]}>")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    pairs = [part.strip().partition("=") for part in parts if part.strip()]
    return [(name, default if equals else None) for name, equals, default in pairs]


def check_signature(function, text, method):
    ours = list(inspect.signature(function).parameters.values())[method:]
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    listed = listed_parameters(text)
    if any(name == "*args" for name, _ in listed):
        return  # the original hides its parameters; its tests pin them
    names = [stars.get(p.kind, p.name) for p in ours]
    wanted = [name[: name.count("*")] or name for name, _ in listed]
    assert [name for name in names if name in wanted] == wanted, f"the parameters are {names}"
    for extra in (p for p in ours if stars.get(p.kind, p.name) not in wanted):
        assert extra.default is not extra.empty or extra.kind in stars, f"{extra} is required"
    for place, (name, default) in enumerate(listed):
        if name.startswith("*"):
            continue
        (parameter,) = (p for p in ours if p.name == name)
        if parameter.kind is not parameter.KEYWORD_ONLY:
            assert ours[place] is parameter, f"{name} is in another place"
        if default is None:
            continue
        assert parameter.default is not parameter.empty, f"{name} has no default"
        wrapped = re.fullmatch(r"default_override_or\((.*)\)", default)
        assert bool(wrapped) == isinstance(parameter.default, C.default_override_or), name
        value = parameter.default.value if wrapped else parameter.default
        try:
            literal = ast.literal_eval(wrapped[1] if wrapped else default)
        except (ValueError, SyntaxError):
            continue
        assert value == literal or repr(value) == repr(literal), f"{name} defaults to {value!r}"


def check_entry(module, text):
    if text.startswith("modules:"):
        for name, _, home in (word.partition("=") for word in text.split()[1:]):
            home = home or f"{module.__name__}.{name}"
            if home.startswith("cntk"):
                assert getattr(module, name) is importlib.import_module(home), name
    elif text.startswith("from "):
        home, *names = text[5:].replace(":", "").split()
        missing = [name for name in names if not hasattr(module, name)]
        assert not missing, f"{missing} are missing"
        home = importlib.import_module(home)
        assert all(getattr(module, name) is getattr(home, name) for name in names)
    else:
        check_definition(module, text)


def check_definition(module, text):
    path, rest = re.fullmatch(r"(?:class )?([\w.]+)(.*)", text).groups()
    owner, _, name = path.rpartition(".")
    if "[native]" in rest and BINDING_GLUE.fullmatch(path):
        return
    if "[property" in rest and owner in INSTANCES:
        getattr(INSTANCES[owner](), name)
        return
    owner = getattr(module, owner) if owner else module
    value = getattr(owner, name)
    if rest.startswith(" = "):
        number = re.match(r" = (-?[\d.]+|'.*?')(  |$)", rest)
        if number:
            assert ast.literal_eval(number[1]) in (value, getattr(value, "value", value))
        return
    if "[property" in rest:
        assert not inspect.isfunction(value), "it is no property"
    elif rest.startswith("(") and "[native]" not in rest and not isinstance(value, enum.EnumType):
        function = value.__init__ if inspect.isclass(value) else value
        method = inspect.isclass(value) or (owner is not module and "[static]" not in rest)
        method = method and not inspect.ismethod(function)
        check_signature(function, re.match(r"\((.*?)\)(?: |$|:)(?!\S*[,)])", rest)[1], method)
    if callable(value) and not name.startswith("_"):
        assert inspect.getdoc(value), "it has no docstring"


@pytest.mark.parametrize("name", sorted({module for module, _ in entries()}))
def test_module_has_the_original_names_and_signatures(name):
    module, problems = importlib.import_module(name), []
    for text in (text for home, text in entries() if home == name):
        try:
            check_entry(module, text)
        except (AssertionError, AttributeError, ImportError) as problem:
            problems.append(f"{text[:150]}: {str(problem).splitlines()[0]}")
    assert not problems, "\n".join(problems)


def docstring_examples():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        sources = [m.name for m in pkgutil.walk_packages(C.__path__, "cntk.")]
    for name in sources:
        source = Path(importlib.util.find_spec(name).origin).read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Module):
                text = ast.get_docstring(node) or ""
                if ">>>" in text:
                    yield pytest.param(text, id=f"{name}.{getattr(node, 'name', '')}")


@pytest.mark.parametrize("text", list(docstring_examples()))
def test_docstring_example_runs(text):
    test = doctest.DocTestParser().get_doctest(text, {"C": C, "np": np}, "example", None, 0)
    assert not doctest.DocTestRunner().run(test).failed
