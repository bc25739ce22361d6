"""Small scenarios and policies for testing studies."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

import netsim
from netsim.scenario import yaml_tree

TINY = {
    "duration_s": 0.2,
    "replications": 3,
    "mobility": {"kind": "street", "mean_gap_m": 15},
    "rsus": [{"y_m": -5, "height_m": 5, "azimuth_deg": 90, "reach_m": 60}],
    "rsu_antenna": {"columns": 8, "rows": 1},
    "vehicle_antenna": {"columns": 2, "rows": 1},
    "channel": "path_loss",
    "policies": {
        "often": {"kind": "exhaustive", "period_ms": 2},
        "seldom": {"kind": "exhaustive", "period_ms": 100},
    },
    "bounds": ["oracle"],
}

# A learner that logs the process and first draw of each training and run in the folder `log`.
# While `log/hold` exists, runs after the first two wait; while `log/fail DRAW PERIOD`
# does, that run raises.
PROBE = """
import os, time
from pathlib import Path
import numpy as np
from netsim import Policy, Training


class Probe(Policy):
    run_time_settings = frozenset({"period_ms"})
    log: str
    period_ms: float = 50
    depth: int = 1

    def training(self):
        return Training(episodes=2, duration_s=0.1)

    def fit(self):
        return {"draw": np.array(self.draw)}

    def load(self, model):
        self.learned = int(model["draw"])

    def run_rsu(self, rsu):
        self.draw, log = int(rsu.rng.integers(10**9)), Path(self.log)
        with (log / ("trained" if self.is_training else "ran")).open("a") as file:
            print(os.getpid(), self.draw, file=file)
        with (log / "code").open("a") as file:
            print(__file__, file=file)
        yield rsu.wait(ms=1)
        if (log / f"fail {self.draw} {self.period_ms}").exists():
            raise ValueError("as asked")
        if (log / "hold").exists() and not self.is_training:
            place = (log / "ran").read_text().split().index(str(self.draw)) // 2
            while place >= 2 and (log / "hold").exists():
                time.sleep(0.01)

    def run(self, link):
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            link.record(learned=getattr(self, "learned", 0))
            yield link.tick(ms=self.period_ms)
"""


def probe_study(folder, entry=(), **keys):
    """The file of a tiny study with a Probe that logs to `folder`."""
    (folder / "probe.py").write_text(PROBE)
    probe = {"kind": "probe.py:Probe", "log": str(folder), **dict(entry)}
    tree = TINY | {"policies": {"probe": probe, "seldom": TINY["policies"]["seldom"]}} | keys
    yaml_tree.write(folder / "study.yaml", tree)
    return folder / "study.yaml"


# Records the `value` that the code put into it came to, and counts its trainings in a log.
LEARNER = """
from pathlib import Path
import numpy as np
from netsim import Policy, Training
HERE = Path(globals().get("__file__", "")).parent
{top}


class Learner(Policy):
    period_ms: float = 50

    def training(self):
        return Training(episodes=1, duration_s=0.1)

    def prepare(self):
        {prepare}

    def fit(self):
        with open({log!r}, "a+") as log:
            log.write("x")
        Path({log!r}).read_text()
        {fit}
        return dict(value=np.array(value))

    def load(self, model):
        self.learned = int(model["value"])

    def run(self, link):
        link.record(learned=getattr(self, "learned", 0))
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.tick(ms=self.period_ms)
"""


def learner(folder, top="", prepare="pass", fit="value = 1", **entry):
    """A tiny scenario whose policy, in `folder`, has these lines in it."""
    folder.mkdir(exist_ok=True)
    text = LEARNER.format(top=top, prepare=prepare, fit=fit, log=str(folder / "trainings"))
    (folder / "learner.py").write_text(text)
    entry = {"kind": f"{folder / 'learner.py'}:Learner"} | entry
    return TINY | {"replications": 1, "policies": {"learner": entry}}


def learned(results):
    [value] = set(results.records["learned"])
    return value


def trainings(folder):
    return len((folder / "trainings").read_text())


def logged(folder, name="ran"):
    """(process, draw) of each start of a Probe."""
    lines = (folder / name).read_text().splitlines() if (folder / name).exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def start(*arguments, module="netsim", **options):
    """A command in a process of its own."""
    home = str(Path(netsim.__file__).parent.parent)
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": home},
        stdout=subprocess.DEVNULL,
        **{"stderr": subprocess.PIPE, "text": True} | options,
    )


def wait_until(holds):
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same(one, other):
    """But for the replay's tables, if only one has a folder."""
    skipped = () if bool(one.folder) == bool(other.folder) else "replay_"
    names, others = ([n for n in r.tables if not n.startswith(skipped)] for r in (one, other))
    assert names == others
    for name in names:
        pd.testing.assert_frame_equal(one.tables[name], other.tables[name], check_exact=True)
