"""What an operator knows before any vehicle comes."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Literal

from netsim.base.settings import changed_keys
from netsim.network.cell import Cell, SsbBeams
from netsim.network.protocol import NR_KEYS, Protocol
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.link_budget import Radio, Uplink
from netsim.radio.phy.cqi import Cqi
from netsim.radio.phy.nr import Coding
from netsim.radio.phy.rates import McsTable
from netsim.world.buildings.base import Building
from netsim.world.sites import Site

ControlPlane = Literal["nr", "wigig", "ideal"]
_SSB_KEYS = "ssb_period_ms", "ssb_level", "receive_level", "tilt_deg"


@dataclass(frozen=True)
class Deployment:
    """The RSUs, the map, the beams, and the scenario's blocks of the same names."""

    sites: list[Site]
    buildings: list[Building]
    codebook: Codebook
    radio: Radio
    protocol: Protocol
    cqi: Cqi
    mcs_table: McsTable
    uplink: Uplink
    cell: Cell
    control: ControlPlane  # the one in force
    coding: Coding | None  # NR's transport blocks and HARQ; None for other rates and slots
    uplink_gain: float  # the uplink's SNR at the most power, over the downlink's
    ssbs: SsbBeams | None  # None where NR's bursts do not fit

    @property
    def ladder(self) -> McsTable:
        """`mcs_table`, by the name that netsim 0.1 documented."""
        return self.mcs_table

    @property
    def pilot_margin_db(self) -> float:
        """How far a sweep's level may lie from the next with no change of the link: two errors."""
        return 2 * self.protocol.pilot_error_db if self.control == "nr" else 0.0

    def idle_keys(self) -> list[str]:
        """The keys of NR's control plane that were changed, although another is in force."""
        if self.control == "nr":
            return []
        # A policy may ask for SSBs under ideal control too.
        cell_keys = [key for key in Cell.model_fields if not (self.ssbs and key in _SSB_KEYS)]
        in_protocol = changed_keys("protocol", self.protocol, NR_KEYS)
        return in_protocol + changed_keys("cell", self.cell, cell_keys)

    def for_policy(self) -> "Deployment":
        """A copy through which one policy can change nothing for the others, or the network."""
        return replace(
            self,
            sites=list(self.sites),
            buildings=list(self.buildings),
            codebook=self.codebook.for_policy(),
            mcs_table=deepcopy(self.mcs_table),
            coding=deepcopy(self.coding),
            ssbs=deepcopy(self.ssbs),
        )
