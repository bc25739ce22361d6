from configparser import ConfigParser
from pathlib import Path

import netsim


def test_every_public_name_loads():
    assert {"run", "Policy", "Antenna", "Mobility", "Buildings", "Rate"} <= set(netsim.__all__)
    assert all(getattr(netsim, name) is not None for name in netsim.__all__)


def test_a_wheel_would_hold_every_package():
    home, config = Path(netsim.__file__).parent.parent, ConfigParser()
    config.read(home / "setup.cfg")
    found = {".".join(f.parent.relative_to(home).parts) for f in home.glob("netsim/**/__init__.py")}
    assert set(config["options"]["packages"].split()) == found | {"netsim.bundled"}
