"""The base of all settings: validated, frozen and declared once, beside their code."""

import os
import reprlib
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, ClassVar, NoReturn

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from netsim.base.errors import InputError, suggest
from netsim.base.frames import as_file
from netsim.base.hooks import check_hooks


def Setting(default: Any = ..., description: str = "", **limits: Any) -> Any:
    """Declare a setting: its default (`...` if required), its meaning, and limits such as `gt`."""
    return Field(default, description=description, **limits)


def refuse(key: str | tuple[str | int, ...], reason: str) -> NoReturn:
    """From a validator: fail on `key` below the settings at hand, so its line can be shown."""
    where = key if isinstance(key, tuple) else tuple(key.split("."))
    fault = PydanticCustomError("refused", "{reason}", {"reason": reason})
    raise ValidationError.from_exception_data(
        "settings", [InitErrorDetails(type=fault, loc=where, input=None)]
    )


def explained(fault: ErrorDetails) -> str:
    """One validation failure in plain words, with the value that caused it."""
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] in ("refused", "value_error"):
        return message
    if fault["type"] == "missing":
        return "is required"
    if fault["type"] == "model_type":
        message = "should be a mapping of settings"
    return f"{message}, not {reprlib.repr(fault['input'])}"


def check_whole(least: int | None, **options: Any) -> None:
    """Raise InputError unless each of a function's options is None or a whole number."""
    for name, value in options.items():
        if value is not None and (isinstance(value, bool) or not isinstance(value, Integral)):
            raise InputError(f"{name} should be a whole number, not {value!r}")
        if value is not None and least is not None and value < least:
            raise InputError(f"{name} must be at least {least}, not {value}")


def scenario_folder(info: ValidationInfo) -> Path:
    """The folder that the paths being validated are relative to."""
    return Path((info.context or {}).get("folder", "."))


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    # Unlike Path's methods, these do not raise on a name that is too long, or an unknown ~user.
    found = Path(os.path.realpath(scenario_folder(info) / os.path.expanduser(path)))
    if not os.path.isfile(found):
        raise ValueError(f"no such file: {found}")
    return found


InputFile = Annotated[Path, BeforeValidator(as_file), AfterValidator(_existing_file)]


def _truth_became_number(given: Any, value: Any) -> bool:
    if isinstance(given, list | tuple) and isinstance(value, list | tuple):
        return any(map(_truth_became_number, given, value))
    if isinstance(given, dict) and isinstance(value, dict):
        return any(_truth_became_number(given[key], value[key]) for key in given.keys() & value)
    return isinstance(given, bool) and not isinstance(value, bool)


class Settings(BaseModel):
    """A block of a scenario file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    refuse((str(key),), f"unknown key. {suggest(key, cls.model_fields)}")
        return given

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_not_one(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        value = validate(given)
        if _truth_became_number(given, value):
            raise ValueError("should be a number, not true or false")
        return value


def changed_keys(name: str, block: Settings, keys: Iterable[str]) -> list[str]:
    """Those of `keys` that differ from their defaults, dotted below the block's `name`."""
    fields = type(block).model_fields
    return [f"{name}.{key}" for key in keys if getattr(block, key) != fields[key].default]


class Part(Settings):
    """Settings that also do the work, chosen by `kind` from a registry."""

    needs: ClassVar[frozenset[str]] = frozenset()
    provides: ClassVar[frozenset[str]] = frozenset()

    kind: str = Setting("", "A built-in name, `file.py:Class`, `module:Class` or an entry point.")

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # so that what a part has read can be cached by it

    @model_validator(mode="before")
    @classmethod
    def _known_hooks(cls, given: Any) -> Any:
        check_hooks(cls, Part)
        return given
