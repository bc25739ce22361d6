"""An estimate of who gets the service at an instant, without playing the timeline.

A vehicle joins one RSU, which shares its airtime equally among all that have joined it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.jit import kernel
from netsim.network.access.association import Nearest
from netsim.planning.survey import Heard
from netsim.radio.antennas.codebook import BeamSet
from netsim.scenario.model import ScenarioModel

POLICY_SHARE = 0.85  # of `oracle`'s rate: what good policies keep in the bundled scenarios
_MOST_SHARERS = 1000


class Links(NamedTuple):
    """Those of one RSU that a vehicle could join by, in the order of the samples."""

    samples: np.ndarray
    pulls: np.ndarray  # a vehicle joins the RSU that pulls most
    sharers: np.ndarray  # the most vehicles in the cell at which this one still has the service


class ServiceModel:
    def __init__(self, built: ScenarioModel) -> None:
        scenario, deployment = built.scenario, built.deployment
        self._table, self._is_nearest = deployment.mcs_table, type(scenario.association) is Nearest
        self._is_shared = scenario.protocol.airtime == "per_rsu"
        period_ns, downlink_ns, _ = scenario.protocol.frame_ns
        usable_hz = self._table.bandwidth_hz * downlink_ns / period_ns * POLICY_SHARE
        self._needed_bps_per_hz = scenario.service_area.least_mbps * 1e6 / usable_hz
        self._least_db = -np.inf  # of the best pair, for a vehicle to join
        if deployment.control == "nr" and (ssbs := deployment.ssbs):
            ends = (deployment.codebook.rsu, ssbs.rsu), (deployment.codebook.vehicle, ssbs.vehicle)
            wider_db = sum(_peak_db(end, end.beams()) - _peak_db(end, wide) for end, wide in ends)
            self._least_db = scenario.cell.candidate_snr_db + wider_db

    def links(self, heard: Heard, facing: int = 0) -> Links:
        kept = heard.snr_db[facing] >= self._least_db
        snr_db = heard.snr_db[facing, kept]
        sharers = self._table.smooth_bps_per_hz(snr_db) / self._needed_bps_per_hz
        sharers = sharers if self._is_shared else (sharers >= 1) * _MOST_SHARERS
        pulls = -heard.distances_m[kept] if self._is_nearest else snr_db
        most = np.minimum(sharers, _MOST_SHARERS).astype(np.int16)
        return Links(heard.numbers[kept].astype(np.int32), pulls.astype(np.float32), most)


def _peak_db(end: BeamSet, beams: Sequence[int] | np.ndarray) -> float:
    return float(end.gains_db(end.azimuth_rad[beams], end.zenith_rad[beams])[:, beams].max())


class Cells(NamedTuple):
    """Who has joined which RSU."""

    rsus: np.ndarray  # [sample]; -1 for none
    pulls: np.ndarray  # [sample], as in Links; a sample that does not count has no sharers
    sharers: np.ndarray
    loads: np.ndarray  # [RSU, instant]

    @classmethod
    def of(
        cls, rsus: Sequence[Links], instants: np.ndarray, counts: np.ndarray, loads: np.ndarray
    ) -> "Cells":
        """By sample: its instant, whether its service `counts`, and whether it `loads` its cell."""
        joined, pulls = np.full(len(instants), -1), np.full(len(instants), -np.inf, np.float32)
        sharers = np.zeros(len(instants), np.int16)
        for rsu, links in enumerate(rsus):
            won = links.pulls > pulls[links.samples]
            samples = links.samples[won]
            joined[samples], pulls[samples], sharers[samples] = rsu, *(c[won] for c in links[1:])
        shape, own = (len(rsus) + 1, instants.max(initial=0) + 1), loads & (joined >= 0)
        places = np.ravel_multi_index((joined[own], instants[own]), shape)
        return cls(
            joined,
            pulls,
            sharers * counts,
            np.bincount(places, None, np.prod(shape)).reshape(shape),
        )

    def is_served(self, instants: np.ndarray, more: np.ndarray | int = 0) -> np.ndarray:
        """By sample, if `more` vehicles were in its cell."""
        return (self.rsus >= 0) & (self.sharers >= self.loads[self.rsus, instants] + more)

    def tolerating(self, instants: np.ndarray) -> np.ndarray:
        """`[RSU, instant, n]`: how many of a cell's vehicles have the service among n."""
        shape, own = (*self.loads.shape, self.loads.max() + 1), self.rsus >= 0
        at = self.rsus[own], instants[own], np.minimum(self.sharers[own], shape[2] - 1)
        counts = np.bincount(np.ravel_multi_index(at, shape), None, np.prod(shape)).reshape(shape)
        return np.ascontiguousarray(counts[..., ::-1].cumsum(axis=2)[..., ::-1])


@kernel
def added_service(
    cells: Cells,
    tolerating: np.ndarray,
    instants: np.ndarray,
    counts: np.ndarray,
    links: Links,
    starts: np.ndarray,
    options: np.ndarray,
    taken: np.ndarray,
    gains: np.ndarray,
) -> None:
    """For each of `options`, how many more samples have the service if that RSU is added.

    Option n has the `links` from `starts[n]` on. `taken` is zeros, one for each RSU and one more.
    """
    for option in options:
        gain, first = 0, starts[option]
        while first < starts[option + 1]:
            instant, end, joining = instants[links.samples[first]], first, 0
            while end < starts[option + 1] and instants[links.samples[end]] == instant:
                if links.pulls[end] > cells.pulls[links.samples[end]]:
                    joining += 1
                    taken[cells.rsus[links.samples[end]]] += 1
                end += 1
            for link in range(first, end):
                sample = links.samples[link]
                if links.pulls[link] > cells.pulls[sample]:
                    gain += counts[sample] & (links.sharers[link] >= joining)
                    rsu = cells.rsus[sample]
                    if rsu >= 0:  # below, it is counted as if it had stayed
                        gain -= cells.sharers[sample] >= max(
                            cells.loads[rsu, instant] - taken[rsu], 1
                        )
            for link in range(first, end):
                rsu = cells.rsus[links.samples[link]]
                if rsu >= 0 and taken[rsu]:
                    load = cells.loads[rsu, instant]
                    gain += tolerating[rsu, instant, max(load - taken[rsu], 1)]
                    gain -= tolerating[rsu, instant, load]
                taken[rsu] = 0
            first = end
        gains[option] = gain
