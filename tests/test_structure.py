import ast
from pathlib import Path

import netsim

NAMED_TUPLES_OWN = {"_asdict", "_fields", "_make", "_replace"}


def test_few_places_touch_another_objects_private_attribute():
    places = [
        f"{file.name}: {ast.unparse(node)}"
        for file in Path(netsim.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("__")
        and node.attr not in NAMED_TUPLES_OWN
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    ]
    assert len(places) <= 20, places
