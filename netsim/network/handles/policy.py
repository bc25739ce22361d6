"""The contract of a beam-management policy."""

import inspect
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import PydanticSchemaGenerationError, create_model
from pydantic.fields import FieldInfo

from netsim.base.hooks import check_hooks
from netsim.base.settings import Setting, Settings
from netsim.network.clock import Process
from netsim.network.deployment import Deployment
from netsim.network.handles.link import Link
from netsim.network.handles.rsu import Rsu
from netsim.network.handles.supervision import PROCESS_HOOKS
from netsim.network.handles.vehicle import Vehicle

Model = dict[str, np.ndarray]


@dataclass(frozen=True)
class Training:
    """The runs that a policy wants to learn from, on seeds that no evaluation uses."""

    episodes: int = 1
    duration_s: float | None = None  # of each; by default the scenario's
    overrides: Mapping[str, Any] = field(default_factory=dict)  # dotted scenario keys


class Policy:
    """Subclass it, declare settings as annotated class attributes, and write `run`.

    One object serves all links of one replication, so it can learn across them. Keep such state
    in attributes set in `prepare`.
    """

    # Sensors' names, such as "positions", and any of "steering", "weights", "shared_airtime" and
    # "ssb"; checked before a run. It may be a property that reads the settings.
    needs: ClassVar[frozenset[str]] = frozenset()
    # Settings that training does not depend on, so that changing them keeps the trained model.
    run_time_settings: ClassVar[frozenset[str]] = frozenset()

    if TYPE_CHECKING:  # at run time it would be taken for a setting
        deployment: Deployment
    is_training = False

    def __init__(self, **settings: Any) -> None:
        vars(self).update(settings_model(type(self)).model_validate(settings))

    def prepare(self) -> None:
        """Called once `deployment` is set, before `load`. Raise InputError to refuse it."""

    def run(self, link: Link) -> Process:
        """Manage one link, from its start until the vehicle leaves or is handed over."""
        yield from ()

    def run_rsu(self, rsu: Rsu[Link]) -> Process:
        """Act for a whole RSU, from the start of the run."""
        yield from ()

    def run_vehicle(self, vehicle: Vehicle) -> Process:
        """Act on board, for as long as each link lasts."""
        yield from ()

    def close(self, link: Link) -> None:
        """Called when a link ends, just before its `run` is stopped."""

    def training(self) -> Training | None:
        """What to train on, or None for a policy that needs no model.

        One object, with `is_training` set, lives through all episodes and is then asked to `fit`.
        """
        return None

    def fit(self) -> Model:
        """The model learned in training: named arrays of numbers or text, which are stored."""
        return {}

    def load(self, model: Model) -> None:
        """Take up what `fit` returned. The arrays are shared: copy any that will change."""


class LabelledPolicy(NamedTuple):
    """A prepared policy, and the name of its rows in the results."""

    label: str
    policy: Policy


def check_methods(policy: type[Policy]) -> None:
    """Raise ValueError if a class has a misspelt hook, or no process at all."""
    check_hooks(policy, Policy)
    if all(getattr(policy, name) is getattr(Policy, name) for name in PROCESS_HOOKS):
        raise ValueError(f"{policy.__name__} does nothing: give it a method `run(self, link)`")


def settings_model(policy: type[Policy]) -> type[Settings]:
    """The settings of a policy class: its annotated attributes that are public."""
    return _settings_model(typing.cast(Any, policy))


def _field(policy: type, name: str) -> Any:
    """A setting's declaration. A subclass that gives only a new default keeps the limits."""
    given = [vars(c)[name] for c in policy.__mro__ if name in vars(c)] or [...]
    declared = next((value for value in given if isinstance(value, FieldInfo)), given[0])
    if declared is given[0]:
        return declared
    field = Setting(given[0], declared.description or "")
    field.metadata = list(declared.metadata)
    return field


@cache
def _settings_model(policy: Any) -> type[Settings]:
    fields: dict[str, Any] = {
        name: (hint, _field(policy, name))
        for name, hint in typing.get_type_hints(policy, include_extras=True).items()
        if not name.startswith("_") and ClassVar not in (hint, typing.get_origin(hint))
    }
    for name, value in inspect.getmembers_static(policy):
        if isinstance(value, FieldInfo) and name not in fields:
            raise TypeError(f"{policy.__name__}.{name} needs a type, as in `{name}: float = …`")
    for name in ("needs", "run_time_settings"):
        is_computed = name == "needs" and isinstance(policy.needs, property)
        if not is_computed and not isinstance(getattr(policy, name), set | frozenset):
            raise TypeError(f'{policy.__name__}.{name} must be a set, as in {{"positions"}}')
        fields.pop(name, None)  # if annotated without ClassVar
    if taken := {"kind", "label", "model", "tune"} & set(fields):
        raise TypeError(f"{policy.__name__} cannot have a setting '{min(taken)}'; scenarios use it")
    if policy.__init__ is not Policy.__init__:
        raise TypeError(f"{policy.__name__} must not have an __init__; set state up in `prepare`")
    try:
        model = create_model(policy.__name__, __base__=Settings, __doc__=policy.__doc__, **fields)
        model.model_rebuild()
    except PydanticSchemaGenerationError:
        raise TypeError(
            f"{policy.__name__}'s annotated attributes are its settings, and one has a type that "
            "no scenario can give; set state up in `prepare`"
        ) from None
    return model
