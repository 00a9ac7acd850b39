import importlib
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

SOURCE = Path(__file__).parents[1] / "src"


def without_json_names(messages):
    for message in messages:
        without_json_names(message.nested_type)
        for field in message.field:
            field.ClearField("json_name")


@pytest.mark.parametrize("path", sorted(SOURCE.rglob("*.proto")), ids=lambda path: path.name)
def test_the_generated_module_matches_its_schema(path, tmp_path):
    """If this fails, regenerate the modules as docs/model-files.md says."""
    assert protoc.main(["protoc", f"-I{SOURCE}", f"-o{tmp_path / 'set'}", str(path)]) == 0
    (written,) = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    without_json_names(written.message_type)
    module = importlib.import_module(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts) + "_pb2"
    )
    assert FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb) == written
    # All schemas of a process share one namespace, perhaps with a real TensorFlow's or Caffe's.
    assert written.package.startswith("regrad.") or written.package == "deepnet"
