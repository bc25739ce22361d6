"""Names to classes: built-ins, `file.py:Class`, `module:Class` and entry points."""

import os
import sys
import traceback
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import GetCoreSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from netsim.base.errors import suggest
from netsim.base.provenance import session
from netsim.base.provenance.imports import class_name, load
from netsim.base.settings import refuse, scenario_folder

T = TypeVar("T")
_built_in_names: dict[str, str] = {}  # of every registry, by `module:Class`


def name_of(cls: type) -> str:
    """The `kind` that stands for a class."""
    name = class_name(cls)
    return _built_in_names.get(name, name)


def python_file(name: str) -> Path | None:
    """The file in a `file.py:Class` name, or None for any other name."""
    home = name.rpartition(":")[0]
    return Path(home) if home.endswith(".py") else None


def anchored(name: str, folder: Path) -> str:
    """`name` with its file, if it has one, made absolute from `folder`."""
    file = python_file(name)
    if file is None:
        return name
    return f"{(folder / file.expanduser()).resolve()}:{name.rpartition(':')[2]}"


def _fault(home: str, error: Exception) -> str:
    """Why a module did not load, with the last line of it that ran."""
    if not home.endswith(".py"):
        return f"cannot import '{home}': {error}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == home]
    return f"{home}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"


def _dumped(part: Any, info: Any) -> Any:
    """A part's settings. One that was made in Python has no `kind` but its class."""
    return part.model_dump(mode=info.mode) | {"kind": part.kind or name_of(type(part))}


class Registry(Generic[T]):
    """The classes of one role. As `Annotated` metadata it validates a `Part` by its `kind`."""

    def __init__(self, role: str, base: type[T], built_in: Mapping[str, str]) -> None:
        """`built_in` maps names to `module:Class`; the first is the default kind."""
        self.role, self.base, self.built_in = role, base, built_in
        _built_in_names.update({target: name for name, target in reversed(list(built_in.items()))})

    def targets(self) -> dict[str, str]:
        """Every name that needs no path: built in, or in the `netsim.<role>` entry point group."""
        installed = {point.name: point.value for point in entry_points(group=f"netsim.{self.role}")}
        return {**self.built_in, **{k: v for k, v in installed.items() if k not in self.built_in}}

    def find(self, name: str) -> type[T]:
        """The class called `name`. Raises ValueError, with a suggestion, if there is none."""
        target = self.built_in.get(name) or (name if ":" in name else self.targets().get(name))
        if target is None:
            hint = suggest(name, self.targets())
            if name.endswith(".py"):
                hint = f"Name the class too: {name}:ClassName"
            raise ValueError(f"unknown {self.role} '{name}'. {hint}")
        home, _, attribute = target.rpartition(":")
        if cls := session.held.get(target):
            if not issubclass(cls, self.base):
                raise ValueError(f"{attribute} is no {self.base.__name__} subclass")
            return cls
        if session.is_session_only(home) and not hasattr(sys.modules.get(home), attribute):
            raise ValueError(
                f"{attribute} was defined in a notebook or a script, and is not defined here; "
                "pass the class again, or put it in a file and name it as file.py:Class"
            )
        file = python_file(target)
        if file and not os.path.isfile(file):
            raise ValueError(f"no such file: {file}")
        try:
            module = load(file.absolute() if file else home, (name, self.role))
        except Exception as error:
            raise ValueError(_fault(home, error)) from error
        classes = {
            key: value
            for key, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, self.base) and value is not self.base
        }
        if attribute not in classes:
            wanted = f"{self.base.__name__} subclass '{attribute}'"
            raise ValueError(f"{home} has no {wanted}. {suggest(attribute, classes)}")
        return classes[attribute]

    def _validate(self, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, self.base):
            return given
        if isinstance(given, str):
            given = {"kind": given}
        if not isinstance(given, dict):
            raise ValueError("expected a name, or a mapping with `kind` and its settings")
        kind = anchored(str(given.get("kind", next(iter(self.built_in)))), scenario_folder(info))
        try:
            part: Any = self.find(kind)
        except ValueError as error:
            refuse("kind", str(error))
        return part.model_validate({**given, "kind": kind}, context=info.context)

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(_dumped, info_arg=True)
        return core_schema.with_info_plain_validator_function(self._validate, serialization=dump)
