"""The metric that a study ranks its policies on, and which way each metric is better."""

from collections.abc import Sequence
from typing import Literal

from netsim.base.errors import suggest
from netsim.base.settings import Setting, Settings
from netsim.network.mac.traffic import Packets, Traffic

Goal = Literal["max", "min"]
UPLINK_PREFIX = "uplink_"
SERVICE = "service_pct"
OUTAGE_CAUSES = "blockage", "misalignment", "interference", "access", "handover", "recovery"
LOSSES = "loss_overhead_mbps", "loss_beam_mbps", "loss_rate_mbps"
# Any one of these can be won by warning always, or late; so they are shown together.
WARNINGS = "blockages_foreseen_pct", "false_warnings_pct", "warning_time_ms", "time_warned_pct"
_OF_PACKETS = (
    "deadline_miss_pct", "latency_mean_ms", "latency_p50_ms", "latency_p95_ms", "latency_p99_ms",
)  # fmt: skip
_OF_RATE = "throughput_mbps", "of_oracle_pct", "throughput_p5_mbps"
_OF_BLOCKS = "block_error_pct", "transmissions_per_block", "residual_error_pct", "first_data_ms"
# These have a value only if a flow goes down.
DOWNLINK_METRICS = *_OF_RATE, *_OF_BLOCKS, *_OF_PACKETS, *LOSSES, "fairness", "offered_mbps"

_HIGHER = (
    *_OF_RATE, *(UPLINK_PREFIX + name for name in _OF_RATE), "fairness", "alignment_pct",
    "stability_pct", "throughput_ratio_pct", "pilot_reduction_pct", "top1_pct", "topk_pct",
    SERVICE, "blockages_foreseen_pct", "warning_time_ms",
)  # fmt: skip
_LOWER_BOTH_WAYS = *_OF_BLOCKS, *_OF_PACKETS, "outage_pct"
_LOWER = (
    *_LOWER_BOTH_WAYS, *(UPLINK_PREFIX + name for name in _LOWER_BOTH_WAYS), *LOSSES,
    *(f"outage_{cause}_pct" for cause in OUTAGE_CAUSES), "overhead_pct", "overhead_pilot_pct",
    "overhead_feedback_pct", "overhead_other_pct", "rsrp_gap_db", "beam_switches_per_s",
    "sweeps_per_s", "sweep_pilots_per_s", "sweep_wait_ms", "beam_failures_per_s",
    "blockage_recovery_ms", "handovers", "ping_pongs", "handover_failures", "link_failures",
    "recoveries_per_s", "recovery_ms", "control_loss_pct", "false_warnings_pct", "time_warned_pct",
)  # fmt: skip
GOALS: dict[str, Goal] = {**dict.fromkeys(_HIGHER, "max"), **dict.fromkeys(_LOWER, "min")}


class Ranking(Settings):
    """What the policies are ranked on."""

    metric: str | None = Setting(
        None, "A column of the summary; null for throughput, the uplink's if no flow goes down."
    )
    goal: Goal | None = Setting(None, "Whether the highest or the lowest wins; null for its own.")
    target: float | None = Setting(None, "A value to meet; the verdict says who does.")

    def metric_for(self, flows: Sequence[Traffic]) -> str:
        """The column, with null resolved."""
        has_downlink = any(flow.direction == "down" for flow in flows)
        return self.metric or UPLINK_PREFIX * (not has_downlink) + "throughput_mbps"


def goal_of(metric: str, given: Goal | None = None) -> Goal:
    """Which way a metric is better. For a user's own that is up, unless it is given."""
    return given or GOALS.get(metric, "max")


def why_empty(metric: str, flows: Sequence[Traffic]) -> str | None:
    """Why a built-in metric has no value with these flows, if so."""
    name = metric.removeprefix(UPLINK_PREFIX)
    if metric not in GOALS or (name == metric and name not in DOWNLINK_METRICS):
        return None
    direction = "down" if name == metric else "up"
    own = [flow for flow in flows if flow.direction == direction]
    if not own:
        other = UPLINK_PREFIX + name if name == metric else name
        hint = f"; did you mean '{other}'?" if other in GOALS else ""
        return f"'{metric}' needs a flow with `direction: {direction}`{hint}"
    if name in _OF_PACKETS and not isinstance(own[0], Packets):
        return f"'{metric}' needs packets, and a full buffer has none"
    return None


def why_unknown(metric: str) -> str | None:
    """Why a name is no built-in metric to rank on, if so."""
    return None if metric in GOALS else f"cannot rank on '{metric}'. {suggest(metric, GOALS)}"
