import ast
from pathlib import Path

import pytest

import netsim

FILES = sorted((Path(netsim.__file__).parent / "policies").rglob("*.py"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_built_in_policy_touches_no_private_attribute_but_its_own(file):
    private = [
        ast.unparse(node)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("__")
        and node.attr != "_asdict"  # a named tuple's, and public
        and ast.unparse(node.value) not in ("self", "super()")
    ]
    assert private == []
