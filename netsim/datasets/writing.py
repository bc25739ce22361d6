"""A scenario's channel as a beam log, for people's own models."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from netsim.base.errors import InputError
from netsim.base.files import written_whole
from netsim.base.progress import Progress, silent
from netsim.base.seeds import derive
from netsim.base.units import NS_PER_S
from netsim.datasets.set_columns import angle_columns, with_examples
from netsim.datasets.snapshots import Listener, Snapshot, snapshots
from netsim.io.csv_out import write_csv
from netsim.io.tables import MAX_COLUMNS
from netsim.learning.beam_sets import BeamSets, Layout, Task, is_temporal, step_ms
from netsim.learning.log_predictors import ENCODER
from netsim.learning.situation import Encoder
from netsim.network.messages import reported_antenna_m
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed
from netsim.scenario.model import ScenarioModel, extent_of
from netsim.scenario.points import point_title, sweep_points
from netsim.scenario.schema import Scenario
from netsim.study.results.folders import check_is_new
from netsim.world.mobility.drops import RECEIVER, Drops
from netsim.world.mobility.roads import Road
from netsim.world.sites import World

SAMPLE_MS = 100
_CELLS_AT_ONCE = 4_000_000


def sampled(scenario: Scenario, drops: bool = False, sample_ms: float | None = None) -> Scenario:
    """The scenario with one channel step for each row wanted, and as drops if those are asked."""
    road, values = scenario.mobility, dict[str, Any]()
    if isinstance(road, Drops):
        if sample_ms is not None:
            raise InputError("--sample-ms is for passes; this scenario has drops, a row for each")
        sample_ms, drops = road.hold_ms, True
    sample_ms = SAMPLE_MS if sample_ms is None else sample_ms
    if drops and not isinstance(road, Drops):
        if not isinstance(road, Road):
            raise InputError(f"drops need a generated road, not mobility '{road.kind}'")
        within_m = min(road.length_m / 2, max(abs(s.x_m) + s.reach_m for s in scenario.rsus))
        own = {"kind": "drops", "hold_ms": sample_ms, "receiver_within_m": within_m}
        values["mobility"] = road.model_dump(include=set(Drops.model_fields)) | own
        values["served.kinds"] = [RECEIVER]
    if drops:
        values |= {"positions.period_ms": sample_ms, "positions.delay_ms": 0}
    if "search_ms" in type(scenario.channel).model_fields:
        values["channel.search_ms"] = 0
    return changed(scenario, values | {"channel.step_ms": sample_ms})


def _pieces(built: ScenarioModel, replication: int, report: int | None) -> Iterator[pa.Table]:
    """One world's rows in time order, with `pass` holding the vehicle's number."""
    scenario, pairs = built.scenario, len(built.deployment.codebook.pairs())
    seed = derive(scenario.seed, "dataset", replication)
    world = built.world(seed, replication)
    listener = Listener(world, scenario.positions, seed)
    encoder = Encoder(world.sites, ENCODER.neighbours)
    rows: list[tuple[Snapshot, np.void, np.ndarray]] = []
    for snapshot in snapshots(built, world, seed):
        if heard := listener.heard(snapshot):
            positions, row = heard
            features = encoder.encode(positions, row, snapshot.rsu, positions.time_s)
            rows.append((snapshot, positions.reports[row], features))
        if len(rows) * pairs >= _CELLS_AT_ONCE:
            yield _table(built, world, replication, rows, report)
            rows = []
    if rows:
        yield _table(built, world, replication, rows, report)


def _table(
    built: ScenarioModel, world: World, replication: int, rows: list[Any], report: int | None
) -> pa.Table:
    taken, fixes, features = zip(*rows, strict=True)
    times_ns, vehicles, rsus, blocked, *levels = map(np.array, zip(*taken, strict=True))
    snr_db, reported_db, ssb_db = levels
    reported, true = np.array(fixes), world.tracks.poses_at(vehicles, times_ns)
    sites_m = np.array([site.position_m for site in world.sites])[rsus]
    unreported = np.zeros(snr_db.shape, bool)
    if report is not None:
        weaker = np.argsort(-reported_db, axis=1, kind="stable")[:, report:]
        np.put_along_axis(unreported, weaker, True, axis=1)
    columns = {
        "pass": [f"{replication}/{world.tracks.names[vehicle]}" for vehicle in vehicles],
        "time_s": times_ns / NS_PER_S,
        **dict(zip(("x_m", "y_m"), reported_antenna_m(reported), strict=True)),
        **{name: reported[name] for name in ("heading_rad", "speed_mps")},
        **dict(zip(("true_x_m", "true_y_m"), world.antennas_m(vehicles, true).T[:2], strict=True)),
        "blocked": blocked,
        "rsu_x_m": sites_m[:, 0],
        "rsu_y_m": sites_m[:, 1],
        **dict(zip(ENCODER.names, np.array(features).T, strict=True)),
        "rsu": rsus,
    }
    noise_dbm = built.scenario.radio.noise_dbm
    for stem, levels_db, mask in (
        ("power", snr_db, None),
        ("reported", reported_db, unreported),
        ("ssb", ssb_db, None),
    ):
        for pair, column in enumerate((levels_db.T + noise_dbm).astype(np.float32)):
            blanks = None if mask is None else mask[:, pair]
            columns[f"{stem}_db_{pair}"] = pa.array(column, mask=blanks)
    return pa.table(columns | angle_columns(built.deployment, len(rows)))


def dataset_pieces(
    scenario: Scenario,
    *,
    rows: int | None = None,
    drops: bool = False,
    sample_ms: float | None = None,
    report: int | None = None,
    task: Task | None = None,
    progress: Progress = silent,
) -> Iterator[pa.Table]:
    """A beam log that covers each sweep point's replications, or as many as give `rows` rows."""
    if task and report:
        raise InputError("report blanks the levels that Set B is taken from; give only one of them")
    if task and is_temporal(task):
        if drops or isinstance(scenario.mobility, Drops):
            raise InputError("drops have no past or future; prediction in time needs passes")
        sample_ms = step_ms(task) if sample_ms is None else sample_ms
    points, prepared = sweep_points(scenario), []
    for point in points:  # all are checked before any is sampled
        try:
            prepared.append(_prepared(sampled(point.scenario, drops, sample_ms), task))
        except InputError as error:
            place = f"sweep: at {point_title(point.keys)}: " if point.keys else ""
            raise InputError(f"{place}{error}") from error
    layouts = [Layout.of(built.deployment) for built, _ in prepared]
    if len({(len(rsu), narrow, len(ssbs), wide) for rsu, narrow, ssbs, wide in layouts}) > 1:
        raise InputError("the sweep changes the number of beams; write a log for each codebook")
    for number, (point, (built, sets)) in enumerate(zip(points, prepared, strict=True)):

        def show(title: str, done: float, total: float, before: int = number) -> None:
            progress(title, before + done / total, len(points))

        for piece in _point_pieces(built, sets, rows, report, show if point.keys else progress):
            # Points share their traffic, and so keep a pass's name: it is held out in all at once.
            for key, value in ({"point": number} | point.keys if point.keys else {}).items():
                piece = piece.append_column(key, pa.repeat(value, len(piece)))
            yield piece


def _prepared(scenario: Scenario, task: Task | None) -> tuple[ScenarioModel, BeamSets | None]:
    built = ScenarioModel(scenario)
    if (pairs := len(built.deployment.codebook.pairs())) > (most := MAX_COLUMNS // 2 - 100):
        raise InputError(f"these antennas have {pairs} narrow pairs; a log holds at most {most}")
    check_world(built)
    return built, BeamSets(task, Layout.of(built.deployment)) if task else None


def _point_pieces(
    built: ScenarioModel,
    sets: BeamSets | None,
    rows: int | None,
    report: int | None,
    progress: Progress,
) -> Iterator[pa.Table]:
    scenario = built.scenario
    written = 0
    sampled_already = set()
    for replication in count() if rows else range(scenario.replications):
        excerpt = built.scenario.mobility.excerpt(extent_of(built.scenario, replication))
        if excerpt in sampled_already:
            return  # the recording has run out, and repeated rows would leak into a test split
        sampled_already |= {excerpt} - {None}
        progress("Sampling", written if rows else replication, rows or scenario.replications)
        pieces = _pieces(built, replication, report)
        for piece in with_examples(pieces, sets) if sets else pieces:
            piece = piece.slice(0, rows and rows - written)
            written += len(piece)
            yield piece
            if written == rows:
                return
        if not written:
            raise InputError("no link outlasts the delay of its first position report")


def write_dataset(scenario: Scenario, out: str | Path, **options: Any) -> int:
    """Write `dataset_pieces` as Parquet or CSV, by the name of `out`; returns how many rows."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{out}: the name must end in .parquet or .csv")
    check_is_new(path)
    pieces, written = dataset_pieces(scenario, **options), 0
    first = next(pieces)
    if first.num_columns > MAX_COLUMNS:
        raise InputError(f"this log has {first.num_columns} columns; the limit is {MAX_COLUMNS}")

    def tables() -> Iterator[pa.Table]:
        nonlocal written
        for table in chain([first], pieces):
            written += len(table)
            yield table

    if path.suffix.lower() == ".csv":
        write_csv(path, tables())
    else:
        with written_whole(path) as draft, pa.parquet.ParquetWriter(draft, first.schema) as file:
            for table in tables():
                file.write_table(table)
    return written
