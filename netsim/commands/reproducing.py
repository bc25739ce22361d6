"""`netsim.reproduce`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from netsim.base.errors import InputError, suggest
from netsim.base.progress import Progress, shown
from netsim.base.settings import check_whole
from netsim.study.results.earlier import making_room


class Reproduction(NamedTuple):
    """Where all tables and figures are, and the main tables by name."""

    folder: Path
    tables: dict[str, pd.DataFrame]


def _situational(
    out: Path | None, quick: bool, jobs: int | None, progress: Progress, seed: int = 1
) -> Reproduction:
    from netsim.experiments.situational.reproduction import reproduce
    from netsim.experiments.situational.trials import QUICK

    check_whole(0, seed=seed)
    plan = QUICK if quick else None
    folder, figures = reproduce(out, plan, seed=seed, jobs=jobs, progress=progress)
    return Reproduction(folder, {"figures": figures})


def _beamwidth(out: Path | None, quick: bool, jobs: int | None, progress: Progress) -> Reproduction:
    from netsim.experiments.beamwidth.reproduction import FULL, QUICK, reproduce

    folder, figures = reproduce(out, QUICK if quick else FULL, jobs, progress)
    return Reproduction(folder, {"figures": figures})


def _leaderboard(
    out: Path | None, quick: bool, jobs: int | None, progress: Progress, city: Path | None = None
) -> Reproduction:
    from netsim.experiments.leaderboard.reproduction import checkout_city, reproduce

    city = Path(city) if city else checkout_city()
    return Reproduction(*reproduce(out, city, quick, jobs, progress))


def _validation(
    out: Path | None, _quick: bool, _jobs: object, progress: Progress, deepsense: Path | None = None
) -> Reproduction:
    from netsim.experiments.validation.deepsense import checkout_folder
    from netsim.experiments.validation.reproduction import reproduce

    folder, figures = reproduce(out, deepsense or checkout_folder(), progress)
    return Reproduction(folder, {"figures": figures})


def _prediction(
    out: Path | None, quick: bool, jobs: int | None, progress: Progress
) -> Reproduction:
    from netsim.experiments.prediction.reproduction import reproduce
    from netsim.experiments.prediction.trials import FULL, QUICK

    return Reproduction(*reproduce(out, QUICK if quick else FULL, jobs, progress))


_EXPERIMENTS: dict[str, Callable[..., Reproduction]] = {
    "situational": _situational,
    "beamwidth": _beamwidth,
    "leaderboard": _leaderboard,
    "prediction": _prediction,
    "validation": _validation,
}


def reproduce(
    experiment: str,
    out: str | Path | None = None,
    *,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
    **options: Any,
) -> Reproduction:
    """Make published tables and figures, in `out` or a new folder in results/.

    `options` are the command's own: `seed` for situational, `city` for leaderboard, and
    `deepsense` for validation.
    """
    if experiment not in _EXPERIMENTS:
        raise InputError(f"no experiment '{experiment}'. {suggest(experiment, _EXPERIMENTS)}")
    work = _EXPERIMENTS[experiment]
    known = list(inspect.signature(work).parameters)[4:]
    for option in options.keys() - set(known):
        raise InputError(f"{experiment} has no option '{option}'. {suggest(option, known)}")
    check_whole(1, jobs=jobs)
    folder = None if out is None else Path(out).expanduser()
    with making_room(folder, rerun), shown(progress) as bars:
        return work(folder, quick, jobs, bars, **options)
