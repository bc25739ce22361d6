"""A scenario's policies: each label with its class and its validated settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import GetCoreSchemaHandler, TypeAdapter, ValidationError, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from netsim.base.registry import anchored
from netsim.base.settings import InputFile, Settings, explained, refuse, scenario_folder
from netsim.network.policy import Policy, settings_model
from netsim.network.setup import BOUNDS
from netsim.policies import POLICIES


def label_of(kind: str) -> str:
    """The label of a policy that is given none: its name, or its class's."""
    return kind.rpartition(":")[2]


def by_label(given: Any) -> Any:
    """The `policies` block as a mapping of label to settings, if it is a list of names."""
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list):
        return given
    entries: dict[str, Any] = {}
    for number, item in enumerate(given):
        entry = {"kind": item} if isinstance(item, str) else item
        if not isinstance(entry, dict) or not isinstance(entry.get("kind"), str):
            refuse((number,), "expected a name; to give settings, write `name: {…}` with no dash")
        label = str(entry.get("label", label_of(entry["kind"])))
        if label in entries:
            refuse((number,), f"'{label}' is listed twice; give each a `label`")
        entries[label] = {key: value for key, value in entry.items() if key != "label"}
    return entries


@dataclass(frozen=True)
class Entry:
    """One competitor. In a scenario, `kind` defaults to the label."""

    kind: str
    settings: Settings
    model: Path | None = None  # a file from `netsim train`, used instead of training

    @property
    def policy_class(self) -> type[Policy]:
        return POLICIES.find(self.kind)

    def make(self) -> Policy:
        """A fresh, unprepared policy object."""
        return self.policy_class(**dict(self.settings))

    def dump(self, mode: str) -> dict[str, Any]:
        model = {"model": str(self.model) if mode == "json" else self.model} if self.model else {}
        return {"kind": self.kind, **model, **self.settings.model_dump(mode=mode)}


def _entry(label: str, given: Any, info: ValidationInfo) -> Entry:
    if label in BOUNDS:
        refuse((), f"'{label}' is a bound, not a policy; it belongs under `bounds`")
    if not label.strip() or len(label) > 100 or not label.isprintable():
        refuse((), "a label is 1 to 100 printable characters")
    given = {"kind": given} if isinstance(given, str) else {} if given is None else given
    if not isinstance(given, dict):
        refuse((), "expected the policy's settings, as in `{period_ms: 100}`")
    settings = dict(given)
    kind = anchored(str(settings.pop("kind", label)), scenario_folder(info))
    try:
        model = settings_model(POLICIES.find(kind))
    except (ValueError, TypeError, NameError) as error:
        refuse(("kind",), str(error))
    file = settings.pop("model", None)
    if file is not None:
        file = TypeAdapter(InputFile).validate_python(file, context=info.context)
    return Entry(kind, model.model_validate(settings, context=info.context), file)


class Entries:
    """As `Annotated` metadata, validates the `policies` block into `dict[str, Entry]`."""

    def _validate(self, given: Any, info: ValidationInfo) -> dict[str, Entry]:
        given = by_label(given)
        if not isinstance(given, dict):
            raise ValueError("expected a mapping of each policy's label to its settings")
        entries = {}
        for label, entry in given.items():
            try:
                entries[str(label)] = _entry(str(label), entry, info)
            except ValidationError as error:
                fault = error.errors()[0]
                refuse((str(label), *fault["loc"]), explained(fault))
        return entries

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(
            lambda entries, info: {label: e.dump(info.mode) for label, e in entries.items()},
            info_arg=True,
        )
        return core_schema.with_info_plain_validator_function(self._validate, serialization=dump)
