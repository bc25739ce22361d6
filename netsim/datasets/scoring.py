"""Cross-validation of the beam predictors on a beam log."""

import html
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from netsim.base.errors import InputError
from netsim.base.files import written_whole
from netsim.base.progress import Progress, silent
from netsim.base.seeds import stream
from netsim.datasets import set_scoring
from netsim.io.csv_out import write_csv
from netsim.learning import estimators, set_predictors
from netsim.learning.log_predictors import ENCODER, RANKS, Predictor, predictors
from netsim.radio.paths import MAX_PATHS
from netsim.scenario import yaml_tree
from netsim.study.results.inputs import with_frames_copied
from netsim.world.beam_log import JUMP_M, BeamLog, read_beam_log
from netsim.world.mobility.logged_passes import LoggedPasses
from netsim.world.noise_floor import floor_phrase, without_floor_db

FOLDS = 5
LEAST_ROWS = 20


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: pd.DataFrame  # a row for each predictor and split
    predictions: pd.DataFrame  # a row for each of those and each row of the log that was scored
    notes: list[str]  # what was read, and what had to be assumed
    replay: dict[str, Any] | None  # a scenario that replays the log, if one can
    gathered: pd.DataFrame | None = None  # the log as one table, if it was an index of files
    folder: Path | None = None  # where it was saved

    def __repr__(self) -> str:
        table = self.scores.round(2)
        if "ahead_ms" in table:  # too wide for a screen, unless the scores go down the page
            keys = ["predictor", "ahead_ms"] if table["ahead_ms"].any() else ["predictor"]
            turned = table.set_index(keys).drop(columns="ahead_ms", errors="ignore").T
            return "\n".join([*self.notes, turned.to_string()])
        return "\n".join([*self.notes, table.to_string(index=False)])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"{notes}{self.scores.round(2).to_html(index=False, border=0)}"

    def save(self, folder: Path) -> None:
        """Write predictors.csv, predictions.parquet, replay.yaml and, for an index, log.csv."""
        write_csv(folder / "predictors.csv", self.scores.round(4))
        with written_whole(folder / "predictions.parquet") as draft:
            self.predictions.to_parquet(draft, index=False)
        replay = self.replay
        if self.gathered is not None:
            write_csv(folder / "log.csv", self.gathered)
            # One file can be hashed for the model cache, and sent to a cluster's workers.
            replay = replay and replay | {
                key: replay[key] | {"file": "log.csv"} for key in ("mobility", "rsu_antenna")
            }
        if replay:
            yaml_tree.write(folder / "replay.yaml", with_frames_copied(replay, folder))


def folds(log: BeamLog, seed: int) -> dict[str, np.ndarray]:
    """The fold in which each row is held out, for each split."""
    rng, rows, passes = stream(seed, "folds"), len(log.passes), int(log.passes.max()) + 1
    whole = rng.permutation(passes)[log.passes] % FOLDS
    return {
        "pass": whole if passes > 1 else np.arange(rows) * FOLDS // rows,
        "shuffled": rng.permutation(rows) % FOLDS,
    }


def scores(levels_db: np.ndarray, ranked: np.ndarray) -> dict[str, float]:
    """How good the beams `ranked[row, rank]` are. A beam that ties with the best is right."""
    losses_db = levels_db.max(axis=1, keepdims=True) - np.take_along_axis(levels_db, ranked, 1)
    return {
        "top1_pct": 100 * np.mean(losses_db[:, 0] == 0),
        "top3_pct": 100 * np.mean(losses_db[:, :3].min(axis=1) == 0),
        "power_loss_db": losses_db[:, 0].mean(),
    }


def held_out_ranks(log: BeamLog, predict: Predictor, fold_of: np.ndarray) -> np.ndarray:
    """Each row's beams, best first, as predicted from the other folds."""
    ranked = np.empty((len(fold_of), RANKS), np.int64)

    def hold_out(fold: int) -> None:
        asked = np.flatnonzero(fold_of == fold)
        found = predict(log, np.flatnonzero(fold_of != fold), asked)
        ranked[asked] = found.take(range(RANKS), axis=1, mode="clip")

    # Trees grow without the interpreter's lock. BLAS's own threads would only spin.
    threads = ThreadPoolExecutor(min(cpu_count(), FOLDS))
    with estimators.quietly(), threadpool_limits(1, "blas"), threads:
        list(threads.map(hold_out, np.unique(fold_of)))
    return ranked


def evaluate(
    file: str | Path,
    models: Mapping[str, str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score each predictor from positions, and `models` (names by label), on unseen rows."""
    for label, name in (models := models or {}).items():
        if set_predictors.ready_model(name) is not None:
            raise InputError(
                f"{label} is fitted or a function, and predicts from Set B: give set_b"
            )
        estimators.check(name, {})
    path = Path(file).expanduser()
    log = read_beam_log(path, ENCODER.names)
    if len(log.passes) < LEAST_ROWS:
        raise InputError(f"{file}: {len(log.passes)} rows are too few; {LEAST_ROWS} are needed")
    splits, chosen = folds(log, seed), predictors(log, models)
    if min(np.sum(splits["pass"] != fold) for fold in range(FOLDS)) < FOLDS:
        raise InputError(f"{file}: one pass holds nearly all rows, which leaves none to learn from")
    table: list[dict[str, Any]] = []
    facts = log.places(np.arange(len(log.passes))) | {"best_beam": log.levels_db.argmax(axis=1)}
    predictions = []
    for (split, fold_of), (name, predict) in product(splits.items(), chosen.items()):
        progress("Scoring", len(table), len(splits) * len(chosen))
        ranked, own = held_out_ranks(log, predict, fold_of), {"predictor": name, "split": split}
        table.append({**own, **scores(log.levels_db, ranked)})
        if log.floors_db is not None:
            signals_db = without_floor_db(log.levels_db, log.floors_db)
            table[-1]["signal_loss_db"] = scores(signals_db, ranked)["power_loss_db"]
        beams = {f"beam_{rank + 1}": column for rank, column in enumerate(ranked.T)}
        predictions.append(pd.DataFrame({**own, **facts, **beams}))
    progress("Scoring", len(table), len(table))
    replay, caveats = _replay(path, log)
    learned = ["Predictors learn from reported_db, and are scored on power."]
    notes = [*_notes(log), *learned * (log.reported_db is not None), *log.notices, *caveats]
    gathered = _as_table(log) if log.sample_files else None
    return Evaluation(
        pd.DataFrame(table), pd.concat(predictions, ignore_index=True), notes, replay, gathered
    )


def evaluate_sets(
    file: str | Path,
    test: str | Path | None,
    scoring: set_scoring.Scoring,
    models: Mapping[str, str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score prediction from Set B, on passes that are held out or on the log `test`."""
    given = []
    for label, name in (models := models or {}).items():
        if label in set_scoring.BASELINES:
            raise InputError(f"'{label}' is a baseline's name; give the model another")
        if set_predictors.ready_model(name) is None:
            estimators.check(name, {})
        else:
            given.append(label)

    def read(path: str | Path) -> set_scoring.Examples:
        log = read_beam_log(Path(path).expanduser(), sets=True)
        try:
            return set_scoring.examples_of(log, scoring)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    known, tested = read(file), None if test is None else read(test)
    if tested:
        set_scoring.check_apart(known, tested)
    everyone = {"default": set_predictors.DEFAULT, **models}
    fold_of = folds(known.log, seed)["pass"]
    with threadpool_limits(1, "blas"):
        found = set_scoring.score_sets(known, tested, fold_of, everyone, scoring, progress)
    data = tested or known
    notes = [*_notes(data.log, tested is None), *data.log.notices]
    notes += set_scoring.notes_of(data, scoring)
    if tested:
        notes.append(f"Those are the test log's. Models learned from {len(known.rows)} other rows.")
    if given:
        notes.append(f"Scored as given, which is fair only on rows never seen: {', '.join(given)}.")
    return Evaluation(*found, notes, None)


def _as_table(log: BeamLog) -> pd.DataFrame:
    columns = {"pass": log.passes, "x_m": log.positions_m[:, 0], "y_m": log.positions_m[:, 1]}
    if log.times_s is not None:
        columns["time_s"] = log.times_s
    if log.rsus_m is not None:
        columns["rsu_x_m"], columns["rsu_y_m"] = log.rsus_m[log.rsus].T
    levels_db = {f"power_db_{beam}": column for beam, column in enumerate(log.levels_db.T)}
    return pd.DataFrame(columns | levels_db)


def _notes(log: BeamLog, is_split: bool = True) -> list[str]:
    (rows, beams), passes = log.levels_db.shape, log.passes.max() + 1
    notes = {
        f"Rows: {rows}. Beams: {beams}. Passes: {passes}.": True,
        f"Rows left out for lack of a position or any power: {log.skipped}.": log.skipped,
        f"With one pass (no `pass` labels or jumps over {JUMP_M:g} m), the split `pass` holds out "
        "consecutive fifths of it.": passes == 1 and is_split,
    }
    return [*(note for note, applies in notes.items() if applies), _floor_note(log)]


def _floor_note(log: BeamLog) -> str:
    if log.floors_db is None:
        return "No noise floor was found, so all of each power counts as signal."
    return (
        f"The log has {floor_phrase(log.levels_db, log.floors_db)}. It hides part of the loss: "
        "signal_loss_db is power_loss_db without it. A replay takes it off too."
    )


def _replay(path: Path, log: BeamLog) -> tuple[dict[str, Any] | None, list[str]]:
    """A scenario that replays the log, and notes on why there is none or a lesser one."""
    if log.levels_db.shape[1] > MAX_PATHS:
        return None, [f"No replay: the limit is {MAX_PATHS} beams."]
    try:
        LoggedPasses(file=path, passes="all").trips(log)
    except InputError as error:
        return None, [f"No replay: {error}."]
    scenario = _held_out_replay(path, log)
    try:
        LoggedPasses(file=path, passes="held_out").trips(log)
        LoggedPasses(file=path, passes="training").trips(log)
    except InputError:
        del scenario["training"]
        scenario["description"] = "All passes of a beam log, replayed."
        scenario["mobility"]["passes"] = "all"
        scenario["policies"] = ["exhaustive", "tracking"]
        return scenario, ["With too few passes to hold any out, the replay has no learned policy."]
    return scenario, []


def _held_out_replay(path: Path, log: BeamLog) -> dict[str, Any]:
    site_m = log.positions_m.mean(axis=0) if log.rsus_m is None else log.rsus_m[0]
    reach_m = min(np.ceil(np.hypot(*(log.positions_m - site_m).T).max()) + 1, 5000)
    x_m, y_m = (site_m.round(2) + 0).tolist()
    return {
        "description": "The held-out passes of a beam log, replayed.",
        "duration_s": 60,
        "replications": 4,
        "mobility": {"kind": "beam_log", "file": str(path.resolve())},
        "channel": {"kind": "beam_log"},
        "rsus": [{"x_m": x_m, "y_m": y_m, "reach_m": float(reach_m)}],
        "rsu_antenna": {"kind": "beam_log", "file": str(path.resolve())},
        "vehicle_antenna": {"columns": 1, "rows": 1},
        "positions": {"error_m": 0, "heading_error_deg": 0},
        "policies": ["exhaustive", "situational"],
        "training": {"overrides": {"mobility.passes": "training", "mobility.at_once": 4}},
    }
