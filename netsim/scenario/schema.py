"""The keys of a scenario file. Each block's own keys are declared beside its code."""

from typing import Annotated, Any, Literal

from pydantic import (
    SerializationInfo,
    TypeAdapter,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from netsim.base.errors import suggest
from netsim.base.settings import InputFile, Setting, Settings, refuse
from netsim.base.units import NS_PER_S
from netsim.network.access.association import ASSOCIATIONS, Association
from netsim.network.cell import Cell
from netsim.network.mac.schedulers import SCHEDULERS, Scheduler
from netsim.network.mac.traffic import TRAFFIC, Packets, Traffic
from netsim.network.protocol import Protocol, ms_to_ns
from netsim.network.sensing.base import POSITIONS, Sensor
from netsim.network.setup import BOUNDS, Bound
from netsim.radio.antennas.base import ANTENNAS, Antenna
from netsim.radio.channels.base import CHANNELS, Channel
from netsim.radio.link_budget import Radio, Uplink
from netsim.radio.phy.cqi import Cqi
from netsim.radio.phy.rates import RATES, Rate
from netsim.scenario.entries import Entries
from netsim.scenario.from_python import plain
from netsim.scenario.later_values import with_files_anchored
from netsim.scenario.metric import METRICS, Availability, Metric
from netsim.scenario.ranking import SERVICE, Goal, Ranking, goal_of, why_empty, why_unknown
from netsim.scenario.sensors import PositionsBlock, Sensors, wanted
from netsim.world.area import Area
from netsim.world.buildings.base import BUILDINGS, Buildings
from netsim.world.furniture import Poles, Trees
from netsim.world.mobility.base import MOBILITIES, Mobility
from netsim.world.mounting import Mounting
from netsim.world.sites import Site

MAX_DURATION_S = 86_400
MAX_FLOWS = 16
POINT_NAME = "name"  # the key that names a sweep point, and its column in the tables

Flow = Annotated[Traffic, TRAFFIC]


class Served(Settings):
    """Which vehicles want a link. The others only block, reflect and report their positions."""

    kinds: list[str] | None = Setting(None, "Vehicle kinds; null for all.", min_length=1)
    antenna_above_roof_m: float = Setting(
        0.1, "The antenna sits over the roof's centre, unless it has a mounting.", ge=0, le=10
    )
    mountings: dict[str, Mounting] = Setting({}, "Where each kind of vehicle has its antenna.")


class Tuning(Settings):
    """The runs that choose among a policy's `tune` values. Their seeds are their own."""

    replications: int = Setting(3, "Runs of each candidate.", ge=1, le=10_000)
    duration_s: float | None = Setting(
        None, "Of each run; null for the scenario's.", gt=0, le=MAX_DURATION_S
    )
    metric: str | None = Setting(None, "The column that decides; null for the ranking's.")
    goal: Goal | None = Setting(None, "Whether the highest or the lowest wins; null for its own.")


class TrainingSettings(Settings):
    """Where learned policies train. Its seeds never meet those of any evaluation."""

    seed: int = Setting(0, "Another number trains another model.", ge=0)
    episodes: int | None = Setting(None, "Replaces each policy's own count.", ge=1, le=10**6)
    duration_s: float | None = Setting(
        None, "Replaces each policy's own episode length.", gt=0, le=MAX_DURATION_S
    )
    trace: InputFile | None = Setting(None, "Stands in for `mobility.file` in training.")
    placement_traces: list[InputFile] = Setting(
        [], "Independent recordings that `netsim place` fits on, in place of `trace`."
    )
    overrides: dict[str, Any] = Setting({}, "Dotted keys that differ in training.")
    tuning: Tuning = Setting({}, "How a policy's `tune` grid is judged.")

    _anchor_files = field_validator("overrides")(with_files_anchored)


class Output(Settings):
    """What a run records beyond its summary."""

    sample_ms: float | None = Setting(100, "Period of the time series; null for none.", ge=0.1)
    trace: bool = Setting(False, "Write every event; `--trace` sets it.")
    decisions: bool = Setting(False, "Write every beam decision beside the truth.")


class Scenario(Settings):
    """One experiment."""

    description: str = Setting("", "A line for people.")
    duration_s: float = Setting(10, "Simulated time, warm-up included.", gt=0, le=MAX_DURATION_S)
    warmup_s: float = Setting(0, "Time at the start that no metric counts.", ge=0)
    seed: int = Setting(1, "Fixes traffic, noise and every other draw.", ge=0)
    replications: int = Setting(1, "Independent repeats.", ge=1, le=100_000)
    mode: Literal["paired", "shared"] = Setting(
        "paired",
        "Each policy serves all vehicles on its own copy of the airtime, or they divide both.",
    )
    mobility: Annotated[Mobility, MOBILITIES] = Setting("street", "Roads and vehicles.")
    buildings: Annotated[Buildings, BUILDINGS] = Setting("none", "The static map.")
    trees: Trees = Setting({}, "Trees, which weaken ray-traced paths.")
    poles: Poles = Setting({}, "Lamp posts and the like, which scatter ray-traced paths.")
    rsus: list[Site] = Setting([{}], "The roadside units.", min_length=1, max_length=1000)
    served: Served = Setting({}, "Who wants a link.")
    area: Area | None = Setting(None, "Adds `service_pct`; `{}` is all the map's roads.")
    radio: Radio = Setting({}, "Carrier and link budget.")
    rsu_antenna: Annotated[Antenna, ANTENNAS] = Setting("planar", "Of every RSU.")
    vehicle_antenna: Annotated[Antenna, ANTENNAS] = Setting("planar", "Of every served vehicle.")
    channel: Annotated[Channel, CHANNELS] = Setting("ray_traced", "Propagation.")
    rate: Annotated[Rate, RATES] = Setting("mcs", "From SINR to bits.")
    cqi: Cqi = Setting({}, "Quantisation and period of reports.")
    protocol: Protocol = Setting({}, "Slots, and the cost of control.")
    cell: Cell = Setting({}, "NR's SSBs, random access and failure timers.")
    uplink: Uplink = Setting({}, "The vehicle's power and grants.")
    positions: PositionsBlock = Setting({}, "Position reports.")
    sensors: Sensors = Setting({}, "Further sensors at every RSU: each name with its settings.")
    traffic: Flow | list[Flow] = Setting("full_buffer", "What is sent: a flow, or a list of them.")
    scheduler: Annotated[Scheduler, SCHEDULERS] = Setting("round_robin", "Who gets a slot.")
    association: Annotated[Association, ASSOCIATIONS] = Setting("nearest", "Which RSU serves.")
    policies: Entries = Setting(["exhaustive"], "The competitors: each label with its settings.")
    bounds: list[Bound] = Setting(list(BOUNDS), "The bounds computed beside them.")
    training: TrainingSettings = Setting({}, "Where learned policies train.")
    output: Output = Setting({}, "What is recorded.")
    metrics: list[Annotated[Metric, METRICS]] = Setting([], "More columns for the summary.")
    ranking: Ranking = Setting({}, "What the policies are ranked on.")
    baseline: str | None = Setting(
        None, "The label that others are compared with; null for the first policy."
    )
    sweep: dict[str, list[Any]] | list[dict[str, Any]] = Setting(
        {},
        "Dotted keys, each with its values, for a grid; or a list of points that set keys, "
        "each of which may have a `name`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_python(cls, given: Any, info: ValidationInfo) -> Any:
        """Called directly, it takes what `load_scenario` does. That one gives a context."""
        return plain(given) if info.context is None and isinstance(given, dict) else given

    @field_validator("rsus")
    @classmethod
    def _in_metres(cls, sites: list[Site], info: ValidationInfo) -> list[Site]:
        mobility = info.data.get("mobility")  # missing if it was refused
        return [site.in_metres(n, mobility) for n, site in enumerate(sites)] if mobility else sites

    @field_validator("traffic", mode="wrap")
    @classmethod
    def _one_or_many(cls, given: Any, _: Any, info: ValidationInfo) -> Any:
        """Tried as a union, a fault would be told once for each form."""
        if not isinstance(given, list):
            return TypeAdapter(Flow).validate_python(given, context=info.context)
        if not 0 < len(given) <= MAX_FLOWS:
            raise ValueError(f"expected 1 to {MAX_FLOWS} flows")
        return TypeAdapter(list[Flow]).validate_python(given, context=info.context)

    @field_serializer("traffic")
    def _flows_as_given(self, traffic: Any, info: SerializationInfo) -> Any:
        dumps = [flow.model_dump(mode=info.mode) for flow in self.flows]
        return dumps if isinstance(traffic, list) else dumps[0]

    @field_validator("sweep", mode="before")
    @classmethod
    def _sweep_shape(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, dict):
            for key, values in given.items():
                if key == POINT_NAME or (
                    isinstance(values, dict) and str(key).partition(".")[0] not in cls.model_fields
                ):
                    refuse((key,), "to name points, list them: `- {name: low, dotted.key: 5}`")
                if not isinstance(values, list) or not values:
                    refuse((key,), "expected a list of values, as in `radio.tx_power_dbm: [5, 15]`")
        elif given is not None and not (
            isinstance(given, list) and all(isinstance(point, dict) for point in given)
        ):
            raise ValueError(
                "expected `{dotted.key: [values]}`, or a list of `{dotted.key: value}`"
            )
        found = with_files_anchored(given or {}, info)
        for point, own in zip(found, given or (), strict=True):
            if isinstance(own, dict) and POINT_NAME in own:  # no file, whatever it looks like
                point[POINT_NAME] = own[POINT_NAME]
        return found

    @property
    def flows(self) -> list[Traffic]:
        """`traffic`, always as a list."""
        return self.traffic if isinstance(self.traffic, list) else [self.traffic]

    @property
    def all_sensors(self) -> dict[str, Sensor]:
        """`sensors`, and `positions` among them."""
        return {POSITIONS: self.positions, **self.sensors}

    @property
    def ranked_on(self) -> tuple[str, Goal]:
        """The metric that ranks the policies, and its goal."""
        metric = self.ranking.metric_for(self.flows)
        return metric, goal_of(metric, self.ranking.goal)

    @property
    def tuned_on(self) -> tuple[str, Goal]:
        """The metric that chooses among `tune` values, and its goal."""
        tuning, (metric, goal) = self.training.tuning, self.ranked_on
        if tuning.metric in (None, metric):
            return metric, tuning.goal or goal
        return str(tuning.metric), goal_of(str(tuning.metric), tuning.goal)

    @property
    def service_area(self) -> Area:
        """`area`, or else its defaults."""
        return self.area or Area()

    @property
    def judges_service(self) -> bool:
        """Whether the results have `service_pct`."""
        return self.area is not None or self.ranking.metric == SERVICE

    @property
    def labels(self) -> list[str]:
        """The policies and then the bounds."""
        return [*self.policies, *self.bounds]

    def whole_slots_ns(self, time_s: float) -> int:
        """A time rounded down to whole slots."""
        return round(time_s * NS_PER_S) // self.protocol.slot_ns * self.protocol.slot_ns

    @model_validator(mode="after")
    def _consistent(self) -> "Scenario":
        channel, protocol = self.channel, self.protocol
        if channel.step_ns % protocol.slot_ns or not channel.step_ns:
            refuse("channel.step_ms", f"must be a whole number of {protocol.slot_us:g} µs slots")
        if self.whole_slots_ns(self.duration_s) <= self.whole_slots_ns(self.warmup_s):
            key = "warmup_s" if self.warmup_s else "duration_s"
            refuse(key, "leaves no slot to measure")
        for direction in "down", "up":
            flows = [flow for flow in self.flows if flow.direction == direction]
            if len(flows) > 1 and not all(isinstance(flow, Packets) for flow in flows):
                refuse("traffic", f"a full buffer leaves no room for another flow {direction}")
            if flows and direction == "up" and "U" not in (protocol.tdd or ""):
                refuse("protocol.tdd", "uplink traffic needs uplink slots, as in DDDSU")
        if not self.policies and not self.bounds:
            refuse("policies", "name at least one policy or bound")
        if len(set(self.bounds)) < len(self.bounds):
            refuse("bounds", "names a bound twice")
        if self.baseline is not None and self.baseline not in self.labels:
            hint = suggest(self.baseline, self.labels)
            refuse("baseline", f"no policy or bound is labelled '{self.baseline}'. {hint}")
        for key in ("rsu_antenna", "vehicle_antenna", "association"):
            part = getattr(self, key)
            if lacking := part.needs - self.channel.provides - {"best_pairs"}:
                refuse(key, f"'{part.kind}' needs {min(lacking)}, which '{channel.kind}' lacks")
        for label, entry in self.policies.items():
            if lacking := entry.needs - self.features:
                refuse(("policies", label), f"needs {wanted(min(lacking), self.features)}")
        return self

    @model_validator(mode="after")
    def _a_tilt_for_each_panel(self) -> "Scenario":
        for number, site in enumerate(self.rsus):
            tilts_deg, panels = site.downtilt_deg, self.rsu_antenna.panels
            if isinstance(tilts_deg, list) and len(tilts_deg) != panels:
                reason = f"give one number, or one for each panel of `rsu_antenna` ({panels})"
                refuse(("rsus", number, "downtilt_deg"), reason)
        return self

    @model_validator(mode="after")
    def _can_be_judged(self) -> "Scenario":
        metric, has_downlink = self.ranked_on[0], any(f.direction == "down" for f in self.flows)
        if reason := why_empty(metric, self.flows) or (not self.metrics and why_unknown(metric)):
            refuse(("ranking", "metric"), reason)
        if metric.endswith("of_oracle_pct") and "oracle" not in self.bounds:
            refuse(("ranking", "metric"), "needs `oracle` among the `bounds`")
        is_tuned = any(entry.tune for entry in self.policies.values())
        if is_tuned and (reason := why_empty(self.tuned_on[0], self.flows)):
            refuse(("training", "tuning", "metric"), reason)
        if not has_downlink and any(isinstance(one, Availability) for one in self.metrics):
            refuse("metrics", "`availability` is of the downlink, and no flow goes down")
        if self.judges_service:
            if not has_downlink:
                refuse("area", "the service is of the downlink, and no flow goes down")
            sample_ms, window_ns = self.output.sample_ms, self.service_area.window_ns
            if sample_ms is None or window_ns % ms_to_ns(sample_ms):
                refuse("output.sample_ms", f"`{SERVICE}` needs one that divides area.window_s")
        return self

    @property
    def features(self) -> frozenset[str]:
        """What this scenario offers to a policy's `needs`."""
        shared = {"shared_airtime", "ssb"} if self.protocol.airtime == "per_rsu" else set()
        return self.rsu_antenna.provides | self.channel.provides | {*self.all_sensors, *shared}
