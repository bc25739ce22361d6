"""A scenario's policies: each label with its class and its validated settings."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter, ValidationError, ValidationInfo

from netsim.base.registry import anchored
from netsim.base.settings import InputFile, Settings, explained, refuse, scenario_folder
from netsim.network.handles.policy import Policy, check_methods, settings_model
from netsim.network.setup import BOUNDS
from netsim.policies import POLICIES

MAX_CANDIDATES = 1000
MAX_LABEL = 100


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
    """One policy of a scenario. In a scenario, `kind` defaults to the label."""

    kind: str  # the name of its class
    settings: Settings  # validated against that class
    model: Path | None = None  # a file from `netsim train`, used instead of training
    tune: dict[str, list[Any]] = field(default_factory=dict)  # settings and the values to try

    @property
    def policy_class(self) -> type[Policy]:
        return POLICIES.find(self.kind)

    @property
    def needs(self) -> frozenset[str]:
        """Its class's, which may be a property of its settings."""
        needs = self.policy_class.needs
        return frozenset(needs if isinstance(needs, set | frozenset) else self.make().needs)

    def make(self) -> Policy:
        """A fresh, unprepared policy object."""
        return self.policy_class(**deepcopy(dict(self.settings)))

    def dump(self, mode: str) -> dict[str, Any]:
        model = {"model": str(self.model) if mode == "json" else self.model} if self.model else {}
        tune = {"tune": self.tune} if self.tune else {}
        return {"kind": self.kind, **model, **self.settings.model_dump(mode=mode), **tune}


def grid(values: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values; the last key changes fastest."""
    return [dict(zip(values, row, strict=True)) for row in product(*values.values())]


def _tune_grid(
    given: Any, model: type[Settings], settings: dict[str, Any], info: ValidationInfo
) -> dict[str, list[Any]]:
    """The `tune` block, with each of its combinations checked."""
    if not isinstance(given, dict):
        refuse("tune", "expected settings and their values, as in `{period_ms: [40, 80]}`")
    for name, values in given.items():
        if not isinstance(values, list) or not values:
            refuse(("tune", name), "expected a list of values to try")
    if (count := prod(map(len, given.values()))) > MAX_CANDIDATES:
        refuse("tune", f"has {count} combinations; the limit is {MAX_CANDIDATES}")
    checked: dict[str, list[Any]] = {name: [] for name in given}
    for candidate in grid(given):
        try:
            found = model.model_validate(settings | candidate, context=info.context)
        except ValidationError as error:
            fault = error.errors()[0]
            inside = not fault["loc"] or fault["loc"][0] in given
            refuse(("tune", *fault["loc"][:1]) if inside else fault["loc"], explained(fault))
        for name, value in found.model_dump(mode="json", include=set(given)).items():
            if value not in checked[name]:
                checked[name].append(value)
    return checked


def _entry(label: str, given: Any, info: ValidationInfo) -> Entry:
    if label in BOUNDS:
        refuse((), f"'{label}' is a bound, not a policy; it belongs under `bounds`")
    if not label.strip() or len(label) > MAX_LABEL or not label.isprintable():
        refuse((), f"a label is 1 to {MAX_LABEL} printable characters")
    given = {"kind": given} if isinstance(given, str) else {} if given is None else given
    if not isinstance(given, dict):
        refuse((), "expected the policy's settings, as in `{period_ms: 100}`")
    settings = dict(given)
    kind = anchored(str(settings.pop("kind", label)), scenario_folder(info))
    try:
        policy = POLICIES.find(kind)
        model = settings_model(policy)
        check_methods(policy)
    except (ValueError, TypeError, NameError) as error:
        refuse(("kind",), str(error))
    file = settings.pop("model", None)
    if file is not None:
        file = TypeAdapter(InputFile).validate_python(file, context=info.context)
    tune = settings.pop("tune", None)
    tune = _tune_grid(tune, model, settings, info) if tune else {}
    settings = {name: values[0] for name, values in tune.items()} | settings
    return Entry(kind, model.model_validate(settings, context=info.context), file, tune)


def _entries(given: Any, info: ValidationInfo) -> dict[str, Entry]:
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


Entries = Annotated[
    dict[str, Entry],
    PlainValidator(_entries),
    PlainSerializer(lambda entries, info: {k: e.dump(info.mode) for k, e in entries.items()}),
]
