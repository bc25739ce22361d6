"""Discrete-event simulation of beam management on mmWave vehicle-to-roadside links."""

import lazy_loader as _lazy_loader

from netsim.base.provenance import imports as _imports

__version__ = "0.2.0"

_imports.install()

# The public names are listed in __init__.pyi. Each is loaded on first use, so that `netsim --help`
# does not pay for Numba and pandas.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
