"""The best schedule of beamwidths and intervals for each trip, by dynamic programming.

A trip is cut into cells, the intervals' greatest common divisor. One pass over the channel gives
the bits that a search at each cell's start and each level would carry in each later cell.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.base.jit import kernel
from netsim.base.units import NS_PER_S, from_db
from netsim.network.handles.policy import LabelledPolicy
from netsim.network.setup import Setup
from netsim.policies.aperiodic.optimal import Optimal, Schedule
from netsim.radio.antennas.codebook import Codebook, Pair
from netsim.radio.block import ChannelBlock, ChannelSampler
from netsim.radio.channels.path_loss import PathLoss
from netsim.radio.power import NO_FIELDS, PathArrays, pair_snr, strongest_path, sweep_snrs
from netsim.scenario.model import ScenarioModel

MOST_CELLS_AN_INTERVAL = 1000
_SHADOW_NODES = 9


def check_solvable(built: ScenarioModel) -> None:
    """Raise InputError if the scenario lists `optimal` but its optimum cannot be solved."""
    scenario, protocol = built.scenario, built.scenario.protocol
    labels = [
        k for k, entry in scenario.policies.items() if issubclass(entry.policy_class, Optimal)
    ]
    demands = {
        "channel.kind: path_loss or ray_traced": scenario.channel.kind
        in ("path_loss", "ray_traced"),
        "rsus: just one": len(scenario.rsus) == 1,
        "mode: paired": scenario.mode == "paired",
        "rate: shannon": scenario.rate.kind == "shannon",
        "traffic: full_buffer": [(flow.kind, flow.direction) for flow in scenario.flows]
        == [("full_buffer", "down")],
        "cqi.period_ms: null": scenario.cqi.period_ms is None,
        "protocol.airtime: per_link": protocol.airtime == "per_link",
        "protocol.pilot_bandwidth_mhz: null": protocol.pilot_samples == math.inf,
        **{f"protocol.{k}: null": getattr(protocol, k) is None for k in ("tdd", "control_mbps")},
        **{
            f"protocol.{key}: 0": not getattr(protocol, key)
            for key in ("report_delay_ms", "report_loss_pct", "switch_delay_ms")
        },
    }
    for label in labels:
        if unmet := [demand for demand, met in demands.items() if not met]:
            raise InputError(
                f"policy '{label}': the optimum is solved only where links are independent, only "
                "pilots cost time and nothing but shadowing is random, as in paper_beamwidth. "
                "Remove it (`oracle` bounds any scenario), or set\n  " + "\n  ".join(unmet)
            )
        _cells(built.labelled_policy(label), protocol.slot_ns)


def solve_optima(setup: Setup, labelled: Sequence[LabelledPolicy]) -> None:
    """Give each `Optimal` among `entrants` its schedules for this replication."""
    for listed in labelled:
        if isinstance(listed.policy, Optimal):
            listed.policy.follow(_schedules(setup, listed))


def _cells(listed: LabelledPolicy, slot_ns: int) -> tuple[int, np.ndarray]:
    """The length of a cell, and each interval in cells."""
    policy: Any = listed.policy
    intervals_ns = np.round(policy.intervals_s * NS_PER_S).astype(np.int64)
    cell_ns = int(np.gcd.reduce(intervals_ns))
    if cell_ns % slot_ns or intervals_ns[-1] > MOST_CELLS_AN_INTERVAL * cell_ns:
        raise InputError(
            f"policy '{listed.label}': intervals_ms must be multiples of one time that is a whole "
            f"number of slots and at least 1/{MOST_CELLS_AN_INTERVAL} of the longest"
        )
    if intervals_ns[0] < max(policy.searches_ns):
        raise InputError(
            f"policy '{listed.label}': intervals_ms must be at least the longest search, "
            f"{max(policy.searches_ns) / 1e6:g} ms"
        )
    return cell_ns, intervals_ns // cell_ns


class _Trip:
    """One stay within reach, as far as the channel has been read."""

    def __init__(self, start_ns: int) -> None:
        self.start_ns = self.end_ns = start_ns
        self.pairs: list[list[Pair]] = []  # [cell, level], while a later cell may still use them
        self.bits: list[np.ndarray] = []  # [cell of the search][level, cells since], per hertz

    def best(self, lengths: np.ndarray) -> list[tuple[int, int]]:
        """The best (level, interval) of each search, both as numbers in the action set."""
        cells = len(self.bits)
        values, choices = np.zeros(cells + lengths[-1]), [(0, 0)] * cells
        for cell in reversed(range(cells)):
            totals = self.bits[cell].cumsum(axis=1)[:, lengths - 1] + values[cell + lengths]
            values[cell], choices[cell] = totals.max(), divmod(int(totals.argmax()), len(lengths))
        chosen, cell = [], 0
        while cell < cells:
            chosen.append(choices[cell])
            cell += lengths[choices[cell][1]]
        return chosen


def _schedules(setup: Setup, listed: LabelledPolicy) -> dict[int, list[Schedule]]:
    policy: Any = listed.policy
    deployment, channel, step_ns = setup.deployment, setup.channel, setup.channel.step_ns
    cell_ns, lengths = _cells(listed, deployment.protocol.slot_ns)
    # The schedule cannot foresee shadowing, so it takes each slot's mean capacity over it.
    shadows = np.ones((2, 1))
    if isinstance(channel, PathLoss) and channel.shadowing_db:
        nodes, weights = np.polynomial.hermite_e.hermegauss(_SHADOW_NODES)
        shadows = np.array([from_db(channel.shadowing_db * nodes), weights / weights.sum()])
        channel = channel.model_copy(update={"shadowing_db": 0})
    sampler = ChannelSampler(
        setup.world, channel, deployment.radio, deployment.codebook, setup.seed
    )
    searches_ns, longest = np.array(policy.searches_ns), int(lengths[-1])

    def read(trip: _Trip, block: ChannelBlock, link_index: int, until_ns: int) -> None:
        channels, block_ns = block.channels[link_index], block.first_step * step_ns
        while (at_ns := trip.start_ns + len(trip.bits) * cell_ns) < until_ns:
            at_search = channels[(at_ns - block_ns) // step_ns]
            trip.pairs.append(
                [_found(deployment.codebook, block, at_search, n) for n in policy.levels]
            )
            trip.bits.append(np.zeros((len(policy.levels), longest)))
        for cell in range(
            max((trip.end_ns - trip.start_ns) // cell_ns - longest, 0), len(trip.bits)
        ):
            search_ns = trip.start_ns + cell * cell_ns
            _carry(
                block.arrays, channels, deployment.codebook.numbers(trip.pairs[cell]), searches_ns,
                shadows, search_ns - block_ns, trip.end_ns - block_ns, until_ns - block_ns,
                step_ns, cell_ns, trip.bits[cell],
            )  # fmt: skip
            if cell + longest < (until_ns - trip.start_ns) // cell_ns:
                trip.pairs[cell] = []
        trip.end_ns = until_ns

    trips: dict[int, list[_Trip]] = {}
    steps = -(-setup.duration_ns // step_ns)
    for first in range(0, steps, channel.block_steps):
        block = sampler.block(first, min(channel.block_steps, steps - first))
        for link_index, vehicle in enumerate(block.vehicles.tolist()):
            edges = np.flatnonzero(
                np.diff(block.channels["in_reach"][link_index], prepend=0, append=0)
            )
            own = trips.setdefault(vehicle, [])
            for from_ns, until_ns in ((first + edges.reshape(-1, 2)) * step_ns).tolist():
                if not own or own[-1].end_ns != from_ns:
                    own.append(_Trip(from_ns))
                read(own[-1], block, link_index, min(until_ns, setup.duration_ns))
    return {
        vehicle: [
            [(policy.levels[level], policy.intervals_s[n]) for level, n in trip.best(lengths)]
            for trip in own
        ]
        for vehicle, own in trips.items()
    }


def _found(codebook: Codebook, block: ChannelBlock, at_search: np.void, level: int) -> Pair:
    """The pair that `Link.search` finds without noise."""
    rsu = codebook.rsu
    if rsu.antenna.search_pilots(min(level, rsu.levels - 1)) is None:
        pairs: Any = codebook.pairs(level)
    else:
        arrays = block.arrays
        azimuths_rad = arrays.rays[arrays.beams[0]["panel_row"]]
        azimuth_rad = (
            float(azimuths_rad[strongest_path(arrays, at_search)]) if at_search["count"] else 0.0
        )
        beam = rsu.steer(azimuth_rad, level=level)
        pairs = [(beam, other) for other in codebook.vehicle.beams(level).tolist()]
    snrs = np.zeros(len(pairs))
    if len(pairs) > 1:
        sweep_snrs(block.arrays, at_search, codebook.numbers(pairs), snrs, NO_FIELDS)
    return Pair(*pairs[int(snrs.argmax())])


@kernel
def _carry(
    arrays: PathArrays,
    channels: np.ndarray,
    pairs: np.ndarray,
    searches_ns: np.ndarray,
    shadows: np.ndarray,
    search_ns: int,
    from_ns: int,
    until_ns: int,
    step_ns: int,
    cell_ns: int,
    bits: np.ndarray,
) -> None:
    """Add to `bits[level, cell]` what searches at `search_ns` carry from `from_ns` to `until_ns`.

    Times count from the block's start.
    """
    until_ns = min(until_ns, search_ns + bits.shape[1] * cell_ns)
    for level in range(len(pairs)):
        now_ns = max(from_ns, search_ns + searches_ns[level])
        while now_ns < until_ns:
            step, cell = now_ns // step_ns, (now_ns - search_ns) // cell_ns
            next_ns = min((step + 1) * step_ns, search_ns + (cell + 1) * cell_ns, until_ns)
            snr = pair_snr(arrays, channels[step], pairs[level, 0], pairs[level, 1])
            for node in range(shadows.shape[1]):
                capacity = shadows[1, node] * math.log2(1 + snr * shadows[0, node])
                bits[level, cell] += capacity * (next_ns - now_ns) / NS_PER_S
            now_ns = next_ns
