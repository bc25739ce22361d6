"""Choosing the control plane that fits a scenario, and putting its deployment together."""

from collections.abc import Iterator

import numpy as np

from netsim.base.settings import changed_keys
from netsim.network.deployment import Deployment
from netsim.radio.antennas.codebook import BeamSet, Codebook
from netsim.radio.phy.nr import SLOT_NS, Mcs
from netsim.radio.phy.wigig import WigigRates
from netsim.scenario.schema import Scenario
from netsim.world.buildings.base import Building

_GRANT_KEYS = "request_period_ms", "configured_period_ms", "configured_symbols"
_HARQ_KEYS = (
    "combining", "harq_processes", "most_transmissions", "ack_symbols", "grant_symbols",
    "scheduling_slots", "decode_us",
)  # fmt: skip


def deploy(scenario: Scenario, buildings: list[Building]) -> Deployment:
    """What the scenario's operator has built."""
    radio, rate, protocol = scenario.radio, scenario.rate, scenario.protocol
    codebook = Codebook(scenario.rsu_antenna, scenario.vehicle_antenna)
    is_coded = isinstance(rate, Mcs) and protocol.slot_ns == SLOT_NS
    fits = _why_no_bursts(scenario) is None
    ssbs = scenario.cell.ssb_beams(codebook, protocol) if fits else None
    is_standard = protocol.control == "standard"
    is_nr = is_standard and is_coded and ssbs is not None
    is_wigig = is_standard and isinstance(rate, WigigRates)
    return Deployment(
        list(scenario.rsus),
        buildings,
        codebook,
        radio,
        protocol,
        scenario.cqi,
        rate.mcs_table(radio),
        scenario.uplink,
        scenario.cell,
        "nr" if is_nr else "wigig" if is_wigig else "ideal",
        rate.coding(radio) if isinstance(rate, Mcs) and is_coded else None,
        scenario.uplink.over_downlink(radio, _peak_gain_db(codebook.vehicle)),
        ssbs,
    )


def control_notices(scenario: Scenario, deployment: Deployment) -> list[str]:
    """Says so if NR's procedures were wanted, and do not fit."""
    is_wanted = scenario.protocol.control == "standard" and isinstance(scenario.rate, Mcs)
    if not is_wanted or deployment.control == "nr":
        return []
    reason = _why_no_bursts(scenario) or "more SSB beams than a burst holds; see `cell.ssb_level`"
    also = "" if deployment.coding else ", and there is no HARQ"
    return [f"Control is ideal{also}, as NR's procedures do not fit {reason}."]


def idle_key_notices(scenario: Scenario, deployment: Deployment) -> Iterator[str]:
    """Names the keys that were changed, although nothing in this scenario reads them."""
    rate, uplink, coded = scenario.rate, scenario.uplink, deployment.coding is not None
    without_harq = [] if coded else changed_keys("uplink", uplink, _GRANT_KEYS)
    replaced = []
    if isinstance(rate, Mcs):
        without_harq += [] if coded else changed_keys("rate", rate, _HARQ_KEYS)
        if rate.fixed_overhead_pct is not None:
            replaced = changed_keys("rate", rate, ("control_symbols", "dmrs_symbols"))
    for reason, keys in (
        ("Control is not NR's", deployment.idle_keys()),
        ("The data slots are not NR's", without_harq),
        ("`rate.fixed_overhead_pct` is set", replaced),
    ):
        if keys:
            yield f"{reason}, so nothing depends on {', '.join(f'`{key}`' for key in keys)}."


def _why_no_bursts(scenario: Scenario) -> str | None:
    if scenario.protocol.airtime == "per_link":
        return "`protocol.airtime: per_link`"
    if scenario.protocol.slot_ns != SLOT_NS:
        return f"slots of {scenario.protocol.slot_us:g} µs"
    return "a beam log" if "logged beams" in scenario.channel.provides else None


def _peak_gain_db(end: BeamSet) -> float:
    return float(np.max(end.gains_db(end.azimuth_rad, end.zenith_rad)))
