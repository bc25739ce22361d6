"""What an operator knows before any vehicle comes."""

from copy import deepcopy
from dataclasses import dataclass, replace

from netsim.network.protocol import Protocol
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.link_budget import Radio
from netsim.radio.phy.cqi import Cqi
from netsim.radio.phy.rates import McsTable
from netsim.world.buildings.base import Building
from netsim.world.sites import Site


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

    @property
    def ladder(self) -> McsTable:
        """`mcs_table`, by the name that netsim 0.1 documented."""
        return self.mcs_table

    def for_policy(self) -> "Deployment":
        """A copy through which one policy can change nothing for the others, or the network."""
        return replace(
            self,
            sites=list(self.sites),
            buildings=list(self.buildings),
            codebook=self.codebook.for_policy(),
            mcs_table=deepcopy(self.mcs_table),
        )
