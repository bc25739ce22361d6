import ast
from configparser import ConfigParser
from importlib import import_module
from pathlib import Path

import netsim


def test_the_stub_lists_exactly_the_public_names():
    stub = ast.parse(Path(netsim.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    listed = {
        alias.name: getattr(import_module(node.module), alias.name)
        for node in stub.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert listed == {name: getattr(netsim, name) for name in netsim.__all__}


def test_a_wheel_would_hold_every_package():
    home, config = Path(netsim.__file__).parent.parent, ConfigParser()
    config.read(home / "setup.cfg")
    found = {".".join(f.parent.relative_to(home).parts) for f in home.glob("netsim/**/__init__.py")}
    assert set(config["options"]["packages"].split()) == found | {"netsim.bundled"}
