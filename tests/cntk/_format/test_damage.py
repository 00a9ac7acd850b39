"""A bad file loads or is refused by name, and never makes the loader allocate what it claims."""

import io
import random
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import cntk as C
from cntk._format import codec, files
from cntk._format.cntk_pb2 import Dictionary as DictionaryMessage
from cntk._format.v1 import network

FIXTURES = Path(__file__).parents[2] / "fixtures"
MODELS = Path(__file__).parents[2] / "parity" / "cntk" / "models"
VERSION_1 = [FIXTURES / "version1" / f"{name}.dnn" for name in ("kept_1", "dropped_31")]
VERSION_2 = [MODELS / f"{name}.model" for name in ("convnet", "operators", "bigru", "rnn_stack")]
NUMBERS = [0, 1, 2, 3, 7, -1, -2, -3, 2**31 - 1, 2**31 - 3, 2**32 - 1, 2**62]
ROUNDS = 40


def attempt(data):
    """The message with which the data is refused, or None."""
    stream = io.BytesIO(data)
    stream.name = "bad.model"
    try:
        C.load_model(stream)
    except (ValueError, NotImplementedError) as error:
        assert str(error).startswith("'bad.model' ")
        return str(error)
    return None


@pytest.fixture
def little_memory():
    C.load_model(VERSION_1[0])  # imports do not count
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def with_changed_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data))
        patch = chance.choice([b"", b"\xff" * 4, bytes(1), chance.randbytes(1)])
        data[start : start + max(len(patch), 1)] = patch
    return bytes(data)


def change_an_entry(tree, chance):
    """Replace one value, somewhere in nested lists and dictionaries, by a wrong one."""
    places, pending = [], [tree]
    for holder in pending:
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            if key not in ("version", "type", "name"):
                places.append((holder, key))
            if isinstance(holder[key], list | dict):
                pending.append(holder[key])
    holder, key = chance.choice(places)
    old, number = holder[key], chance.choice(NUMBERS)
    if isinstance(old, tuple):
        holder[key] = type(old)(chance.choice([number, *old]) for _ in range(chance.randrange(5)))
    elif isinstance(old, C.Axis):
        holder[key] = C.Axis(min(number, 2**31 - 9))
    elif isinstance(old, int):
        holder[key] = number
    else:
        others = [h[k] for h, k in places if type(h[k]) is type(old)]
        holder[key] = chance.choice([None, number, []] if isinstance(old, list | dict) else others)


def with_changed_entries(data, chance):
    if not data.startswith(network.MAGIC):
        saved = files.read_dictionary(data)
        change_an_entry(saved, chance)
        return files.serialized(saved)
    while True:
        parsed, stream = network.parse(data), io.BytesIO()
        change_an_entry([[node.inputs, node.fields] for node in parsed.nodes.values()], chance)
        try:
            network.dump(parsed, stream)
        except (struct.error, TypeError, AttributeError):  # the format cannot say it
            continue
        return stream.getvalue()


@pytest.mark.parametrize("change", [with_changed_bytes, with_changed_entries])
@pytest.mark.parametrize("path", VERSION_1 + VERSION_2, ids=lambda path: path.name)
def test_random_damage_loads_or_is_refused_by_name(path, change):
    data, chance = path.read_bytes(), random.Random(0)
    assert sum(bool(attempt(change(data, chance))) for _ in range(ROUNDS)) >= ROUNDS // 10


@pytest.mark.parametrize("name", ["dense.model", "dense.dnn"])
def test_every_truncation_is_refused(name):
    data = (FIXTURES / name).read_bytes()
    assert all("is damaged" in attempt(data[:size]) for size in range(0, len(data), 7))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"ktnc\xff\xff\xff\x7f", "needs 2147483655 bytes"),
    ],
    ids=["empty", "header"],
)
def test_a_common_mistake_is_named(data, cause):
    assert cause in attempt(data)


OTHER_KINDS = {
    "Git LFS pointer": b"version https://git-lfs",
    "a trainer's state": (FIXTURES / "dense.checkpoint.ckp").read_bytes(),
    "without .ckp": "BVersion\0".encode("utf-16-le") + bytes(8),
    "a saved dictionary": files.serialized({"epoch": 3}),
    "BrainScript": b'command = fit\nmodelPath = "out/net.dnn"\n',
    "NDL": "# Größe\r\nfit = [ NDLNetworkBuilder = [] ]".encode("utf-16"),
    "CTFDeserializer": b"0 |x 1 2 |y 1\n",
    "a web page": b"\n<!doctype html>",
    "ModelFormat.ONNX": b"\x08\x07\x12\x07pytorch",
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "but text": b"1,2,3\n",
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_another_kind_of_file_is_called_what_it_is(kind):
    said = attempt(OTHER_KINDS[kind])
    assert kind in said and "damaged" not in said


@pytest.mark.parametrize("version", [1, 2])
def test_a_sound_file_is_never_taken_for_text(version):
    values = {"notes": "Most of this file is words. " * 3000}
    assert files.read_dictionary(bytes([8, version]) + files.serialized(values)[2:]) == values


def test_a_matrix_that_claims_gigabytes(little_memory):
    data = (FIXTURES / "dense.dnn").read_bytes()
    claim = data.replace(struct.pack("<iQQ", 0, 2, 2), struct.pack("<iQQ", 0, 2**15, 2**15))
    assert "needs 4294967296 bytes" in attempt(claim)


@pytest.mark.parametrize("split", [False, True])
def test_an_array_that_claims_gigabytes(little_memory, split):
    message = DictionaryMessage()
    codec.encode_dictionary({"a": np.zeros(1, "f")}, message, lambda array, description: None)
    message.entries[0].value.array.shape.sizes[0] = 2**30
    data = message.SerializeToString()
    header = b"ktnc" + struct.pack("<I", len(data)) if split else b""
    assert "shape (1073741824,) holds 0 values" in attempt(header + data)


def test_an_axis_that_would_add_millions_of_others(little_memory):
    saved = C.splice(C.input_variable(1), C.input_variable(1)).serialize()
    saved["primitive_functions"][0]["attributes"]["axis"] = C.Axis(10**7)
    assert "an axis has the index 10000000" in attempt(files.serialized(saved))


def test_shapes_that_double_at_every_node():
    nodes = [network.NetworkNode("InputValue", "0", [], {"shape": (2,)})]
    nodes += [network.NetworkNode("KhatriRaoProduct", str(i + 1), [str(i)] * 2) for i in range(20)]
    stream = io.BytesIO()
    network.dump(network.Network({node.name: node for node in nodes}), stream)
    assert "beyond 2**63" in attempt(stream.getvalue())


def test_deeply_nested_values():
    nested = []
    for _ in range(200):
        nested = [nested]
    message = DictionaryMessage()
    codec.encode_dictionary({"a": nested}, message, codec.fill)
    assert "nested too deeply" in attempt(message.SerializeToString())


def nested_blocks(depth, width):
    """Each level holds `width` blocks, which all share the level below as their body."""
    saved = C.negate(C.constant(1)).serialize()
    functions = saved["primitive_functions"]
    for level in range(depth):
        block = {
            **functions[0],
            "op": 57,
            "block_function_op_name": "Nest",
            "block_function_composite": {"root": functions[-1]["uid"]},
            "block_function_composite_arguments_map_keys": [],
            "block_function_composite_arguments_map_values": [],
        }
        functions += [block | {"uid": f"b{level}_{i}"} for i in range(width)]
        outputs = [f"b{level}_{i}_Output_0" for i in (0, width - 1)]
        functions.append(functions[0] | {"op": 19, "uid": f"sum{level}", "inputs": outputs})
    return files.serialized(saved | {"root": functions[-1]["uid"]})


def test_deeply_nested_blocks():
    assert C.load_model(nested_blocks(5, 1)).eval() == -32
    assert "nested too deeply (65 levels)" in attempt(nested_blocks(1000, 1))


def test_blocks_that_unfold_exponentially():
    assert "nested too deeply" in attempt(nested_blocks(25, 2))


def test_a_block_whose_placeholder_stands_for_itself():
    saved = C.layers.Dense(1)(C.input_variable(1)).serialize()
    block, key = saved["primitive_functions"][-1], "block_function_composite_arguments_map_"
    block[key + "values"] = block[key + "keys"]
    assert "wrongly bound" in attempt(files.serialized(saved))
