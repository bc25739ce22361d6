"""3GPP's beam prediction: Set B is measured, and Set A is predicted, in space or in time.

Data sets, scores and the policy all take their beams, features and labels from here.
"""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from netsim.base.errors import InputError
from netsim.base.settings import Setting, Settings, explained
from netsim.network.deployment import Deployment
from netsim.radio.antennas.codebook import BeamSet

MOST_VALUES = 4096  # of the features, and of the labels, of one row
_Beams = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
_Count = Annotated[int, Field(ge=1)]


class TaskSettings:
    """Declared on a plain class, so that a policy can inherit them too."""

    set_a: _Beams | None = Setting(None, "The narrow RSU beams to predict; null for all.")
    set_b: _Count | _Beams | Literal["ssb"] = Setting(
        8, "The RSU beams to measure: a count spread evenly over Set A, a list, or ssb."
    )
    predict: Literal["transmit", "pair"] = Setting(
        "transmit", "The RSU's beam, with the vehicle's found by pilots, or both beams."
    )
    history: int = Setting(1, "Measurements of Set B behind a prediction.", ge=1, le=64)
    period_ms: float = Setting(80, "Between the measurements of Set B.", ge=1, le=60_000)
    ahead_ms: Annotated[
        list[Annotated[float, Field(ge=0, le=60_000)]], Field(min_length=1, max_length=8)
    ] = Setting([0], "The instants to predict, after the last measurement.")


class Task(TaskSettings, Settings):
    """What is measured, and what is predicted from it."""


def task_of(options: dict[str, Any]) -> Task | None:
    """The task of a function's options, or None if none of them is given."""
    given = {
        key: np.asarray(value).tolist() if isinstance(value, range | np.ndarray) else value
        for key, value in options.items()
        if value is not None or key not in Task.model_fields
    }
    if isinstance(given.get("ahead_ms"), int | float):
        given["ahead_ms"] = [given["ahead_ms"]]
    try:
        return Task.model_validate(given) if given else None
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"][0] == "set_b":
            reason = f"should be a count, a list of beams or ssb, not {given['set_b']!r}"
            raise InputError(f"set_b: {reason}") from None
        raise InputError(f"{fault['loc'][0]}: {explained(fault)}") from None


class Layout(NamedTuple):
    """The beams that there are. Angles are `[beam, (azimuth, zenith)]`, and NaN if unknown."""

    rsu_deg: np.ndarray  # the narrow beams
    vehicle_beams: int  # narrow ones
    ssb_deg: np.ndarray
    ssb_receivers: int  # the wide vehicle beams that SSBs are heard on

    @classmethod
    def of(cls, deployment: Deployment) -> "Layout":
        rsu, vehicle, ssbs = deployment.codebook.rsu, deployment.codebook.vehicle, deployment.ssbs
        wide, receivers = (ssbs.rsu, len(ssbs.vehicle)) if ssbs else ([], 0)
        narrow_deg = angles_deg(rsu, rsu.beams())
        return cls(narrow_deg, len(vehicle.beams()), angles_deg(rsu, wide), receivers)


def angles_deg(end: BeamSet, beams: Any) -> np.ndarray:
    """`[beam, (azimuth, zenith)]` in the antenna's frame, rounded as a log has them."""
    return np.degrees(np.column_stack([end.azimuth_rad, end.zenith_rad])[beams], dtype=float).round(
        2
    )


def ssb_pairs(deployment: Deployment) -> np.ndarray:
    """Each SSB's beam with each wide beam of the vehicle, which changes fastest."""
    ssbs = deployment.ssbs
    return deployment.codebook.cross(*(ssbs[:2] if ssbs else ([], [])))


class BeamSets:
    """A task on a layout. Narrow pairs are numbered RSU beam × vehicle beams + vehicle beam."""

    def __init__(self, task: TaskSettings, layout: Layout) -> None:
        self.task, self.layout, self.is_temporal = task, layout, is_temporal(task)
        self.is_ssb, self.of_pairs = task.set_b == "ssb", task.predict == "pair"
        self.vehicle_beams = count = layout.vehicle_beams
        self.set_a = self._listed("set_a", task.set_a or range(len(layout.rsu_deg)))
        self.set_b = self._set_b()
        self.receivers = layout.ssb_receivers if self.is_ssb else count
        self.pairs_a = (self.set_a[:, None] * count + np.arange(count)).ravel()
        # Among the SSBs' pairs if those are measured, and else among the narrow ones.
        self.pairs_b = (self.set_b[:, None] * self.receivers + np.arange(self.receivers)).ravel()
        self.reported = len(self.pairs_b if self.of_pairs else self.set_b)  # levels in a report
        self.choices = len(self.pairs_a if self.of_pairs else self.set_a)  # at each instant
        self.instants, self.features = len(task.ahead_ms), task.history * self.reported
        if sorted(set(task.ahead_ms)) != list(task.ahead_ms):
            raise InputError("ahead_ms: the instants must rise")
        if self.choices < 2:
            raise InputError("set_a: there is nothing to predict with one beam")
        if (most := max(self.features, self.instants * self.choices)) > MOST_VALUES:
            raise InputError(f"this task has {most} inputs or outputs; the limit is {MOST_VALUES}")

    def _listed(self, name: str, beams: Any) -> np.ndarray:
        if max(beams) >= (count := len(self.layout.rsu_deg)):
            raise InputError(
                f"{name}: there is no narrow RSU beam {max(beams)}, only 0 to {count - 1}"
            )
        if len(set(beams)) < len(beams):
            raise InputError(f"{name}: a beam is listed twice")
        return np.array(beams)

    def _set_b(self) -> np.ndarray:
        wanted = self.task.set_b
        if wanted == "ssb":
            if not self.layout.ssb_receivers:
                raise InputError("set_b: there are no SSBs here; give a count or a list of beams")
            return np.arange(len(self.layout.ssb_deg))
        if isinstance(wanted, list):
            return self._listed("set_b", wanted)
        if wanted > len(self.set_a):
            raise InputError(f"set_b: Set A has only {len(self.set_a)} beams, not {wanted}")
        # Row by row, or a stride over a planar codebook would keep to one elevation.
        rows = np.nan_to_num(self.layout.rsu_deg[self.set_a, 1]).round()
        ordered = self.set_a[np.lexsort((self.set_a, rows))]
        return np.sort(ordered[(2 * np.arange(wanted) + 1) * len(ordered) // (2 * wanted)])

    @property
    def offsets_ms(self) -> list[float]:
        """From the last measurement: those of the history, oldest first, then the instants."""
        task = self.task
        return [-n * task.period_ms for n in reversed(range(task.history))] + task.ahead_ms

    @property
    def feature_names(self) -> list[str]:
        return [f"set_b_db_{number}" for number in range(self.features)]

    def report(self, levels_db: np.ndarray) -> np.ndarray:
        """What a vehicle sends of `levels_db[..., pairs_b]`."""
        return self._per_choice(levels_db, self.receivers)

    def labels(self, levels_db: np.ndarray) -> np.ndarray:
        """The level of each choice, from `levels_db[..., pairs_a]`."""
        return self._per_choice(levels_db, self.vehicle_beams)

    def _per_choice(self, levels_db: np.ndarray, receivers: int) -> np.ndarray:
        *rows, pairs = levels_db.shape
        if self.of_pairs:
            return levels_db
        return levels_db.reshape(*rows, pairs // receivers, receivers).max(axis=-1)

    def tried(self, ranked: np.ndarray, confirm: int) -> np.ndarray:
        """The places in `pairs_a` of the pilots that follow a prediction `ranked[..., rank]`.

        A predicted RSU beam is always sent once on each vehicle beam, if there are several.
        """
        if self.of_pairs or self.vehicle_beams == 1:
            return ranked[..., :confirm]
        pairs = ranked[..., : confirm or 1, None] * self.vehicle_beams
        return (pairs + np.arange(self.vehicle_beams)).reshape(*ranked.shape[:-1], -1)

    def pilots(self, confirm: int) -> int:
        """In one period: Set B, and what is tried at each instant."""
        return len(self.pairs_b) + self.instants * len(self.tried(np.arange(self.choices), confirm))

    def examples(
        self, rows: np.ndarray, set_b_db: np.ndarray, set_a_db: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features `[n, feature]` and labels `[n, instant, choice]` of `windows`' whole rows."""
        history = self.task.history
        features = self.report(set_b_db)[rows[:, :history]].reshape(len(rows), self.features)
        return features, self.labels(set_a_db)[rows[:, history:]]


def windows(links: np.ndarray, times_s: np.ndarray, offsets_ms: list[float]) -> np.ndarray:
    """`[row, offset]`: the row of the same link at each offset in time, or -1 if there is none."""
    found = np.tile(np.arange(len(links))[:, None], len(offsets_ms))
    if not any(offsets_ms):
        return found
    order = np.lexsort((times_s, links))
    gaps_ms = 1000 * np.diff(times_s[order])[np.diff(links[order]) == 0]
    if not len(gaps_ms) or not gaps_ms.all():
        raise InputError("prediction in time needs passes of several rows, each at its own time")
    step_ms = float(np.median(gaps_ms))
    for offset_ms in offsets_ms:
        if abs(offset_ms - step_ms * round(offset_ms / step_ms)) > 0.05 * abs(offset_ms):
            raise InputError(
                f"rows are {step_ms:.4g} ms apart, so period_ms and ahead_ms must be multiples "
                f"of that, and {abs(offset_ms):g} is none"
            )
    for own in np.split(order, np.flatnonzero(np.diff(links[order])) + 1):
        own_ms = 1000 * (times_s[own] - times_s[own[0]])
        wanted_ms = own_ms[:, None] + offsets_ms
        nearest = np.searchsorted((own_ms[1:] + own_ms[:-1]) / 2, wanted_ms)
        found[own] = np.where(np.abs(own_ms[nearest] - wanted_ms) < step_ms / 2, own[nearest], -1)
    return found


def is_temporal(task: TaskSettings) -> bool:
    return task.history > 1 or any(task.ahead_ms)


def step_ms(task: TaskSettings) -> float:
    """The longest step in time that meets all of a task's measurements and instants."""
    times_us = np.round(1000 * np.array([task.period_ms, *task.ahead_ms])).astype(np.int64)
    return float(np.gcd.reduce(times_us)) / 1000
