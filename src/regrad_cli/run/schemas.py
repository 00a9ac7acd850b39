"""Modules that an old protoc wrote. Today's protobuf refuses their code, but takes their schema."""

import ast


def modernised(tree: ast.Module) -> ast.Module:
    """The tree itself, or for such a module one that builds the same classes."""
    schemas = [
        x.value for x in ast.walk(tree) if isinstance(x, ast.keyword) and x.arg == "serialized_pb"
    ]
    texts = [x.value for y in schemas for x in ast.walk(y) if isinstance(x, ast.Constant)]
    if len(texts) != 1 or not isinstance(texts[0], str | bytes):
        return tree
    data = texts[0].decode("latin1") if isinstance(texts[0], bytes) else texts[0]
    others = [
        x for x in tree.body if isinstance(x, ast.Import | ast.ImportFrom) and "_pb2" in ast.dump(x)
    ]
    build = (
        "from regrad.io.protobuf import define_messages as _define\n"
        f"_define(bytes.fromhex({data.encode('latin1').hex()!r}), globals())"
    )
    return ast.Module([*others, *ast.parse(build).body], [])
