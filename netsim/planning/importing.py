"""`netsim import`: from a map to a folder with a scenario that runs."""

import math
import os
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from joblib import cpu_count

from netsim.base.errors import InputError
from netsim.base.phrases import counted
from netsim.base.progress import Progress, shown
from netsim.base.units import KMH_PER_MPS, NS_PER_S
from netsim.planning import sumo, traces
from netsim.planning.demand import write_types
from netsim.planning.first_sites import PANELS_DEG, first_sites
from netsim.planning.osm_map import Box
from netsim.planning.sources import NET, VTYPES, Source, open_roads, read_source
from netsim.planning.traces import Take
from netsim.scenario.checks import check_world
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel
from netsim.study.results.folders import claim_folder
from netsim.world.buildings.base import Building, Tree
from netsim.world.buildings.osm import OpenStreetMap
from netsim.world.buildings.sumo_polygons import SumoPolygons
from netsim.world.mobility.base import Extent
from netsim.world.mobility.fcd import Fcd
from netsim.world.sumo_net import SumoNet
from netsim.world.tracks import MAX_COORDINATE_M

DENSITY_PER_KM = 10.0
MAX_DENSITY_PER_KM, MAX_LANE_KM, MAX_VEHICLES = 100, 1000, 10_000
_RUN_S, _RSUS = 4, 3
_STANDING_MPS, _JAMMED_SHARE = 0.1, 0.6
_TASK = "Importing"


@dataclass(frozen=True)
class ImportedMap:
    """What `import_map` made."""

    scenario: Path
    lane_km: float
    density_per_km: float  # reached in the traffic for judging: vehicles for each km of lane
    summary: list[str]  # sentences, which the scenario's comments repeat


def import_map(
    map: str | Path,
    out: str | Path,
    *,
    density: float | None = None,
    crop: Sequence[float] | None = None,
    left_hand: bool = False,
    replications: int = 4,
    traffic_s: float = 30,
    seed: int = 1,
    progress: Progress | bool = False,
) -> ImportedMap:
    """Write `out/scenario.yaml` and its files, from OpenStreetMap or a SUMO configuration.

    `density` is in vehicles for each km of lane. `crop` is (west, south, east, north). Each
    replication gets `traffic_s` of traffic. Raises InputError, and then has written nothing.
    """
    file, folder = Path(os.path.expanduser(map)), Path(os.path.expanduser(out))
    box = _checked(density, crop, replications, traffic_s, seed)
    if not os.path.isfile(file):
        raise InputError(f"{file} is {'a folder; name the map' if file.is_dir() else 'not there'}")
    home = next(
        one for one in (folder.absolute(), *folder.absolute().parents) if os.path.exists(one)
    )
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"cannot write to {folder}: {home} is a file, or is read-only")
    if folder.exists():
        claim_folder(folder)
    sumo.locate("sumo")
    with _working_folder() as work, shown(progress) as progress:
        progress(_TASK, 0, 1)
        source = read_source(file, work, box, left_hand)
        is_in_degrees = source.buildings is not None and source.buildings["kind"] == "osm"
        buildings, trees = _surroundings(source, work)
        net = open_roads(source, work, buildings, None if is_in_degrees else box)
        _check_size(net, 0)
        if density is None and source.demand is not None:
            common = {"net-file": source.net}
            own = source.demand | common, source.departs
            takes = traces.configured_takes(*own, work, replications, traffic_s)
        else:
            density = density or DENSITY_PER_KM
            vehicles = math.ceil(density * net.road_map.lane_km)
            _check_size(net, vehicles)
            write_types(work / VTYPES)
            common = {"net-file": NET, "additional-files": VTYPES}
            takes = list(traces.generated_takes(net, work, vehicles, replications, traffic_s, seed))
        stuck = _record_all(takes, work, common, seed, progress)
        takes, placing = takes[: 1 + replications], takes[1 + replications :]
        lane_km, seen = net.road_map.lane_km, [_seen(take, work) for take in takes]
        judged = np.concatenate(seen[1:])
        reached = len(judged) / sum(take.length_s for take in takes[1:]) / lane_km
        summary = [
            f"{lane_km:.1f} km of lane, {counted(len(buildings), 'building')} and "
            f"{counted(len(trees), 'tree')}.",
            *_traffic_notes(judged, reached, density, lane_km, sum(stuck[: len(takes)])),
            *source.notes,
        ]
        _write_scenario(file, work, source, net, buildings, takes, placing, seen, summary)
        kept = [NET, VTYPES, *(take.file for take in takes + placing), "scenario.yaml"]
        _deliver(work, [source.buildings["file"], *kept] if source.buildings else kept, folder)
        progress(_TASK, 1, 1)
    return ImportedMap(folder / "scenario.yaml", lane_km, reached, summary)


def _record_all(
    takes: list[Take], work: Path, common: Mapping[str, object], seed: int, progress: Progress
) -> list[int]:
    """One SUMO on each core. Returns each one's count of stuck vehicles."""
    stuck: list[int] = []
    with ThreadPoolExecutor(cpu_count()) as pool:
        for count in pool.map(lambda take: traces.record(take, work, common, seed), takes):
            stuck.append(count)
            progress(_TASK, len(stuck) / (len(takes) + 1), 1)
    return stuck


@contextmanager
def _working_folder() -> Iterator[Path]:
    """It is gone by the time that an error is shown, so messages do not name it."""
    with TemporaryDirectory(prefix="netsim-import-") as name:
        work = Path(name).resolve()
        try:
            yield work
        except InputError as error:
            raise InputError(str(error).replace(f"{work}{os.sep}", "")) from None


def _checked(
    density: float | None, crop: Sequence[float] | None, runs: int, traffic_s: float, seed: int
) -> Box | None:
    if density is not None and not 0 < density <= MAX_DENSITY_PER_KM:
        raise InputError(
            f"--density is above 0 and at most {MAX_DENSITY_PER_KM} vehicles for each km of lane"
        )
    if not 1 <= runs <= 100 or not 10 <= traffic_s <= 3600 or seed < 0:
        raise InputError("--replications is 1 to 100, --traffic-s 10 to 3600, and --seed from 0")
    if crop is None:
        return None
    if len(crop) != 4 or not np.isfinite(crop).all() or crop[0] >= crop[2] or crop[1] >= crop[3]:
        raise InputError("--crop is WEST,SOUTH,EAST,NORTH, as in 24.94,60.165,24.95,60.17")
    return Box(*crop)


def _check_size(net: SumoNet, vehicles: int) -> None:
    if (lane_km := net.road_map.lane_km) > MAX_LANE_KM:
        raise InputError(
            f"the map has {lane_km:,.0f} km of lane, and the limit is {MAX_LANE_KM:,}; "
            "choose a part of it with --crop"
        )
    if vehicles > MAX_VEHICLES:
        raise InputError(
            f"that is {vehicles:,} vehicles at once, and the limit is {MAX_VEHICLES:,}; "
            "lower --density, or choose a part of the map with --crop"
        )


def _surroundings(source: Source, work: Path) -> tuple[list[Building], list[Tree]]:
    """In the network's metres."""
    if source.buildings is None:
        source.notes.append("The map names no building polygons, so the ground is open.")
        return [], []
    reader = OpenStreetMap if source.buildings["kind"] == "osm" else SumoPolygons
    mapped = reader.model_validate({"file": work / source.buildings["file"]})
    if next(mapped.features(), None) is None:
        source.buildings = None
        return [], []
    net = work / source.net
    frame = Fcd.model_validate({"file": net, "net": net, "coordinates": "metres"})
    return mapped.build(frame), mapped.build_trees(frame)


def _seen(take: Take, work: Path) -> np.ndarray:
    """Each vehicle once a second, as a run would read it."""
    import pandas as pd

    keys = {"file": work / take.file, "vtypes": [work / VTYPES], "start_s": take.from_s}
    everywhere = np.array([[0, 0, 2 * MAX_COORDINATE_M]])
    extent = Extent(int(take.length_s - 1) * NS_PER_S, everywhere, 0, 1)
    try:
        tracks = Fcd.model_validate(keys | {"coordinates": "metres"}).tracks(0, extent)
    except InputError as error:
        raise InputError(f"too little traffic ({error}); give a higher --density") from None
    times_ns = np.linspace(0, extent.duration_ns - 1, int(take.length_s)).astype(np.int64)
    poses = tracks.poses(np.arange(len(tracks)), times_ns)
    vehicles, seconds = np.nonzero(poses["present"])
    seen = pd.DataFrame(poses[vehicles, seconds])
    return seen.assign(
        second=seconds, is_car=np.array(tracks.kinds)[vehicles] == "car"
    ).to_records()


def _traffic_notes(
    judged: np.ndarray, reached: float, density: float | None, lane_km: float, stuck: int
) -> list[str]:
    standing = np.mean(judged["speed_mps"] < _STANDING_MPS)
    origin = f"{density:g} were asked for" if density else "the configuration's own demand"
    notes = [
        f"{reached * lane_km:,.0f} vehicles at once: {reached:.3g} for each km of lane ({origin}).",
        f"They average {judged['speed_mps'].mean() * KMH_PER_MPS:.0f} km/h, and stand for "
        f"{standing:.0%} of the time.",
    ]
    if standing > _JAMMED_SHARE:
        notes.append("That is a jam; random trips at a lower --density flow better.")
    if stuck:
        notes.append(f"SUMO ended {counted(stuck, 'trip')} early, in gridlock or a collision.")
    return notes


def _write_scenario(
    file: Path,
    work: Path,
    source: Source,
    net: SumoNet,
    buildings: list[Building],
    takes: list[Take],
    placing: list[Take],
    seen: list[np.ndarray],
    summary: list[str],
) -> None:
    fitted, judged = seen[0], np.concatenate(seen[1:])
    judged = judged[judged["second"] < _RUN_S - 1]
    if has_cars := fitted["is_car"].any() and judged["is_car"].any():
        fitted, judged = fitted[fitted["is_car"]], judged[judged["is_car"]]
    fitted_m, judged_m = (np.column_stack([one["x_m"], one["y_m"]]) for one in (fitted, judged))
    if not (sites := first_sites(net.road_map, buildings, fitted_m, judged_m, _RSUS)):
        raise InputError("no kerb has traffic enough for a first RSU; raise --density")
    values: dict[str, Any] = {
        "map": "".join(c if c.isprintable() else " " for c in file.name),
        "summary": [line for one in summary for line in textwrap.wrap(one, 96)],
        "source": source, "net": NET, "vtypes": VTYPES, "training": takes[0], "judging": takes[1:],
        "placing": placing,
        "sites": sites, "has_cars": has_cars, "run_s": _RUN_S, "panels_deg": list(PANELS_DEG),
    }  # fmt: skip
    loader = PackageLoader("netsim.planning")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    text = templates.get_template("scenario.yaml.txt").render(values)
    (work / "scenario.yaml").write_text(text + "\n", "utf-8")
    check_world(ScenarioModel(load_scenario(work / "scenario.yaml")))


def _deliver(work: Path, names: list[str], folder: Path) -> None:
    """All the files or none."""
    is_new = not folder.exists()
    claim_folder(folder)
    try:
        for name in names:
            shutil.move(work / name, folder / name)
    except BaseException:
        for name in names:
            (folder / name).unlink(missing_ok=True)
        if is_new:
            folder.rmdir()
        raise
