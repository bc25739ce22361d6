"""Samples of one replication's scene, from which the report draws its replay."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from netsim.base.units import NEVER_NS, NS_PER_S, to_db
from netsim.network.clock import SAMPLING, Process
from netsim.network.mac.state import USE_NAMES
from netsim.network.network import Network
from netsim.network.recorder import Event
from netsim.network.simulation import Simulation
from netsim.study.recording.replay_parts import replay_tables
from netsim.world.sites import SURROUNDINGS_M

WINDOW_NS, FRAMES = 10 * NS_PER_S, 200
# The window closes early once it holds MOST_ROWS, which keeps the page to a few megabytes.
MOST_ROWS, MOST_RSUS, MOST_CORNERS, RAYS_PER_LINK = 120_000, 4, 20_000, 5

_PATTERN_DEG = np.arange(-180, 180, 0.5)
_PATTERN_ZENITH_RAD = np.radians(95)  # vehicles lie a little below an RSU's horizon
_LOBE_DB, _PATTERN_DB = -4, -20  # the weakest lobe that is kept, and how far down


class ReplayRecorder:
    """Make it before `simulation.run()`. It only reads, so no result changes.

    It watches the first RSU and its nearest neighbours, from the first link after the warm-up.
    A frame shows the last slot before its time, and the data sent since the frame before.
    """

    def __init__(self, simulation: Simulation, unwatched: Collection[str] = ()) -> None:
        """The networks of the `unwatched` labels are left to another simulation of this run."""
        self._networks = [n for n in simulation.networks if n.labels[0] not in unwatched]
        self._simulation, self._setup, self._world = (
            simulation,
            simulation.setup,
            simulation.setup.world,
        )
        self._sites_m = np.array([site.position_m for site in self._world.sites])
        gaps_m = np.linalg.norm(self._sites_m - self._sites_m[0], axis=1)
        self._rsus = np.sort(np.argsort(gaps_m, kind="stable")[:MOST_RSUS]).tolist()
        self._is_watched = np.isin(np.arange(len(gaps_m)), self._rsus)
        self._circles_m = np.array([self._world.sites[rsu].circle_m for rsu in self._rsus])
        self._has_directions = "directions" in self._setup.channel.provides
        self._chunks: dict[str, dict[str, list[np.ndarray]]] = {}
        self._events: list[tuple[object, ...]] = []
        self._times_ns: list[int] = []
        self._rows = 0
        # [network][UE, (vehicle, bits, data time)] at the previous frame
        self._sent = [np.zeros((len(n.mac.orders), 3), np.int64) for n in self._networks]
        assert simulation.lookahead
        simulation.lookahead.paths_of = self._rsus
        simulation.clock.process(self._watch())

    def _watch(self) -> Process:
        setup, clock, networks = self._setup, self._simulation.clock, self._networks
        step_ns = setup.channel.step_ns
        window_ns = min(WINDOW_NS, setup.duration_ns - setup.warmup_ns)
        period_ns = min(-(-window_ns // (FRAMES * step_ns)) * step_ns, window_ns)
        # A log that nobody else asked for is borrowed, and handed back empty.
        borrowed = [n.recorder for n in networks if not n.recorder.events_until_ns]
        yield clock.at(setup.warmup_ns, SAMPLING)
        for recorder in borrowed:
            recorder.events_until_ns = NEVER_NS
        while (
            clock.now_ns + period_ns <= setup.duration_ns
            and len(self._times_ns) < FRAMES
            and self._rows + len(self._events) < MOST_ROWS
        ):
            logged = [len(network.recorder.events) for network in networks]
            yield clock.at(clock.now_ns + period_ns, SAMPLING)
            self._frame(logged)
            for recorder in borrowed:
                recorder.events.clear()
        for recorder in borrowed:
            recorder.events_until_ns = 0

    def _keep(self, table: str, **columns: np.ndarray) -> None:
        columns["frame"] = np.full(len(columns["vehicle"]), len(self._times_ns))
        self._rows += len(columns["frame"])
        chunks = self._chunks.setdefault(table, defaultdict(list))
        for name, values in columns.items():
            chunks[name].append(values)

    def _frame(self, logged: list[int]) -> None:
        networks, now_ns = self._networks, self._simulation.clock.now_ns
        step = (now_ns - 1) // self._setup.channel.step_ns
        within = step - networks[0].mac.block.first_step
        block = networks[0].mac.block
        in_reach = block.channels["in_reach"][:-1, within] & self._is_watched[block.rsus]
        link_indices = np.unique(
            np.concatenate([self._links(n, within) for n in range(len(networks))])
        )
        if not in_reach.any() and not self._times_ns:
            return
        for network, first in zip(networks, logged, strict=True):
            self._events += [
                (network.labels[event.policy_index], *event[1:], len(self._times_ns))
                for event in network.recorder.events[first:]
                if event.rsu in self._rsus and event.event in USE_NAMES
            ]
        self._poses(step * self._setup.channel.step_ns)
        if self._has_directions:
            self._rays(networks[0], link_indices, within)
        self._times_ns.append(now_ns)

    def _links(self, number: int, step: int) -> np.ndarray:
        """Keep the state of one network's watched links; returns their indices."""
        network, sent = self._networks[number], self._sent[number]
        present, mac = np.array(network.mac.present, np.int64), network.mac.state
        links, counters = mac.ues[present], mac.counters[present]
        totals = np.column_stack([links["vehicle"], counters["bits"], counters["data_ns"]])
        if len(network.mac.directions) > 1:  # the replay shows both directions as one
            uplink = mac.counters[present + mac.configs[0]["most_ues"]]
            totals[:, 1:] += np.column_stack([uplink["bits"], uplink["data_ns"]])
        is_same = (sent[present, 0] == totals[:, 0]) & (sent[present, 1] <= totals[:, 1])
        news = totals - sent[present] * is_same[:, None]
        sent[present] = totals
        watched = self._is_watched[links["rsu"]]
        links, news = links[watched], news[watched]
        channels, beams = (
            network.mac.block.channels[links["link_index"], step],
            network.mac.block.arrays.beams,
        )
        outage_snr = mac.configs[0]["outage_snr"]
        used, best = beams[2 * links["rsu_beam"]], beams[2 * channels["best_rsu_beam"].astype(int)]
        self._keep(
            "links",
            policy=np.array(network.labels, "O")[links["policy_index"]],
            **{name: links[name].copy() for name in ("vehicle", "rsu", "aligned")},
            in_outage=links["snr"] < outage_snr * (1 + links["last_interference"]),
            sight=channels["sight"],
            bits=news[:, 1],
            data_ns=news[:, 2],
            snr=links["snr"].copy(),
            beam=links["rsu_beam"].copy(),
            azimuth_rad=used["azimuth_rad"],
            half_width_rad=used["half_width_rad"],
            best_snr=channels["best_snr"],
            best_beam=np.where(channels["count"], channels["best_rsu_beam"], -1),
            best_azimuth_rad=best["azimuth_rad"],
            best_half_width_rad=best["half_width_rad"],
        )
        return links["link_index"]

    def _poses(self, time_ns: int) -> None:
        vehicles = self._world.tracks.during(time_ns, time_ns)
        poses = self._world.tracks.poses(vehicles, np.array([time_ns]))[:, 0]
        x_m, y_m, radii_m = self._circles_m.T[:, :, None]
        near = (np.hypot(poses["x_m"] - x_m, poses["y_m"] - y_m) <= radii_m).any(axis=0)
        columns = {name: poses[name][near] for name in ("x_m", "y_m", "heading_rad")}
        self._keep("poses", vehicle=vehicles[near], **columns)

    def _rays(self, network: Network, link_indices: np.ndarray, step: int) -> None:
        block = network.mac.block
        for rsu in self._rsus:
            stretch, found = block.traced[rsu]
            vehicles = stretch.vehicles[stretch.receivers]
            served = block.vehicles[link_indices[block.rsus[link_indices] == rsu]]
            offset = block.first_paths[rsu]
            channels = block.channels[link_indices[block.rsus[link_indices] == rsu], step]
            counts = channels["count"].astype(int)
            ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
            paths = found.paths[np.repeat(channels["first"] - offset, counts) + ranks]
            owners, gains = np.repeat(served, counts), np.abs(paths["gain"])
            strongest = np.lexsort((-gains, owners))[ranks < RAYS_PER_LINK]
            paths, owners = paths[strongest], owners[strongest]
            ends_m = stretch.antennas_m[vehicles.searchsorted(owners), step]
            # A channel that knows only directions gets a stub from each end.
            is_known = paths["first_leg_m"] > 0
            half_m = np.linalg.norm(ends_m - self._sites_m[rsu], axis=1) / 2
            first_m, last_m = (
                paths[way] * np.where(is_known, paths[leg], half_m)[:, None]
                for way, leg in (("departure", "first_leg_m"), ("arrival", "last_leg_m"))
            )
            self._keep(
                "rays",
                vehicle=owners,
                rsu=np.full(len(owners), rsu),
                gain_db=to_db(gains[strongest] ** 2),
                joined=is_known & (paths["events"] < 100),  # no third interaction lies between
                first_x_m=self._sites_m[rsu, 0] + first_m[:, 0],
                first_y_m=self._sites_m[rsu, 1] + first_m[:, 1],
                last_x_m=ends_m[:, 0] + last_m[:, 0],
                last_y_m=ends_m[:, 1] + last_m[:, 1],
            )

    def tables(self) -> dict[str, pd.DataFrame]:
        """The `replay_*` tables that have rows; none if no vehicle was ever served."""
        labels = [label for network in self._networks for label in network.labels]
        return replay_tables([self.part()], labels, MOST_ROWS)

    def part(self) -> dict[str, pd.DataFrame]:
        """What `replay_tables` needs of this simulation."""
        if not self._times_ns:
            return {}
        tables = {
            table: pd.DataFrame({name: np.concatenate(parts) for name, parts in chunks.items()})
            for table, chunks in self._chunks.items()
        }
        links, codebook = tables["links"], self._setup.deployment.codebook
        for side in ("", "best_"):
            has_beam = links[f"{side}beam"] >= 0
            links[f"{side}snr_db"] = to_db(links.pop(f"{side}snr")).where(has_beam)
            for name in (f"{side}azimuth_rad", f"{side}half_width_rad"):
                links[name] = links[name].where(has_beam & self._has_directions)
        links["beam"] = links["beam"].where(links["beam"] < len(codebook.rsu), -1)
        unused = {"downtilt_deg", "tx_power_dbm"}  # whose types differ from one RSU to the next
        sites = [{"rsu": n, **self._world.sites[n].model_dump(exclude=unused)} for n in self._rsus]
        tables |= {
            "frames": pd.DataFrame({"time_ns": self._times_ns}),
            "events": pd.DataFrame(self._events, columns=["policy", *Event._fields[1:], "frame"]),
            "rsus": pd.DataFrame(sites),
            "bodies": self._bodies(np.unique(tables["poses"]["vehicle"])),
            "buildings": self._buildings(),
            "patterns": self._patterns(pd.concat([links["beam"], links["best_beam"]])),
        }
        return tables

    def _bodies(self, vehicles: np.ndarray) -> pd.DataFrame:
        tracks, (ahead_m, left_m) = self._world.tracks, self._world.offsets_m(vehicles)
        return pd.DataFrame(tracks.bodies_m[vehicles, :2], columns=["length_m", "width_m"]).assign(
            vehicle=vehicles,
            antenna_ahead_m=ahead_m,
            antenna_left_m=left_m,
            name=[tracks.names[vehicle] for vehicle in vehicles],
            kind=[tracks.kinds[vehicle] for vehicle in vehicles],
        )

    def _buildings(self) -> pd.DataFrame:
        """The corners of the footprints around the RSUs, nearest first."""
        buildings, gaps_m = self._world.buildings, []
        centres_m, radii_m = self._circles_m[:, :2], self._circles_m[:, 2]
        for building in buildings:
            outline_m = building.rings_m[0]
            nearest_m = np.clip(centres_m, outline_m.min(axis=0), outline_m.max(axis=0))
            gaps_m.append((np.hypot(*(nearest_m - centres_m).T) - radii_m).min())
        rows: list[tuple[int, int, float, float]] = []
        for number in np.argsort(gaps_m, kind="stable").tolist():
            if gaps_m[number] > SURROUNDINGS_M or len(rows) > MOST_CORNERS:
                break
            for ring, corners_m in enumerate(buildings[number].rings_m):
                rows += [(number, ring, x_m, y_m) for x_m, y_m in corners_m.tolist()]
        return pd.DataFrame(rows, columns=["building", "ring", "x_m", "y_m"])

    def _patterns(self, used: pd.Series) -> pd.DataFrame:
        """The main lobes of the array beams in use, which widen and split far from broadside."""
        codebook = self._setup.deployment.codebook
        beams = np.unique(used[used >= 0])
        beams = beams[codebook.table.beams["columns"][2 * beams] > 0]
        if not len(beams):
            return pd.DataFrame()
        responses = codebook.rsu.responses(np.radians(_PATTERN_DEG), _PATTERN_ZENITH_RAD, beams)
        gains_db = to_db(np.abs(responses.T) ** 2)
        gains_db -= gains_db.max(axis=1, keepdims=True)
        is_dip = (gains_db < np.roll(gains_db, 1, 1)) & (gains_db <= np.roll(gains_db, -1, 1))
        is_dip[:, 0] = True
        lobes = is_dip.cumsum().reshape(is_dip.shape)
        is_main = np.isin(lobes, lobes[gains_db > _LOBE_DB])
        beam, direction = np.nonzero(is_main & (gains_db > _PATTERN_DB))
        return pd.DataFrame(
            {
                "beam": beams[beam],
                "azimuth_deg": _PATTERN_DEG[direction],
                "length": 1 - gains_db[beam, direction] / _PATTERN_DB,
            }
        )
