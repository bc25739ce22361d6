"""Stored results to tables, figures and pages. Never simulates.

`netsim.report` is both this package and the command's function: a call goes to `display.report`.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_module(f"{__name__}.display").report(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
