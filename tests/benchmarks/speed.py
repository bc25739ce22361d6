"""Time every feature: python tests/benchmarks/speed.py [SECTION ...]

Run it on an idle machine. Its seeds are ones that nothing was tuned on. Start-up times need
the bytecode that pip writes on installing.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from environments import environments
from peers import ns3, sionna
from timing import SHARED, cpu_s, netsim, show, wall_s

import netsim as api
from netsim.base.units import to_db
from netsim.learning.model_file import read_model
from netsim.policies import POLICIES
from netsim.scenario.model import ScenarioModel
from netsim.study.replication import build_simulation, tables_of
from netsim.study.training import plan_training, train

HERE = Path(__file__).parent
SEED = 77


def simulation(name, overrides, policies=("exhaustive",)):
    """A function that runs one replication and returns its tables, with the training done."""
    built = ScenarioModel(api.load_scenario(name, {"seed": SEED} | overrides, policies))
    learns = any(plan_training(built, label) for label in built.scenario.policies)
    files = api.train(built.scenario, jobs=1) if learns else {}
    models = {label: read_model(file) for label, file in files.items()}

    def run(on_block=None):
        simulation = build_simulation(built, 0, models)
        simulation.on_block.extend([on_block] if on_block else [])
        simulation.run()
        return tables_of(simulation)

    return run


def run_s(*arguments, repeats=2):
    return cpu_s(simulation(*arguments), repeats)


def script(name, *arguments):
    subprocess.run([sys.executable, HERE / name, *map(str, arguments)], check=True)


def scaling():
    """Duration, network size, codebook size, and several policies in one timeline."""
    short_s, long_s = (run_s("bench_street", {"duration_s": d}) for d in (10, 100))
    show("10 times the duration", long_s / short_s, "times")
    for duration_s in 5, 50:
        run = simulation("bench_street", {"duration_s": duration_s, "output.sample_ms": None})
        tracemalloc.start()
        run()
        show(
            f"peak memory of {duration_s} s, without a time series",
            tracemalloc.get_traced_memory()[1] / 1e6,
            "MB",
        )
        tracemalloc.stop()

    def corridor_s(size):
        rsus = [{"x_m": 200 * (n - (size - 1) / 2), "reach_m": 110} for n in range(size)]
        fleet = {"car": 10 * size, "van": 3 * size, "truck": 7 * size}
        return run_s(
            "bench_street",
            {
                "duration_s": 4,
                "rsus": rsus,
                "mobility.length_m": 200 * size,
                "mobility.fleet": fleet,
            },
        )

    show("10 times the vehicles and RSUs (20 against 2)", corridor_s(20) / corridor_s(2), "times")

    def array_s(columns, rows):
        array = {"columns": columns, "rows": rows, "levels": 3}
        return run_s(
            "bench_street",
            {
                "duration_s": 5,
                "rsu_antenna": array,
                "vehicle_antenna": array,
                "bounds": ["oracle", "ideal_beam"],
            },
            ["geometric"],
        )

    show(
        "4,096 pairs against 64, `geometric` with both bounds",
        array_s(16, 4) / array_s(4, 2),
        "times",
    )
    names, bare = (
        ["exhaustive", "tracking", "geometric", "situational"],
        {"duration_s": 10, "bounds": []},
    )
    channel_s = run_s(
        "urban_canyon", bare | {"policies": {"fixed": {"interval_ms": 1e7}}, "cqi.period_ms": None}
    )
    alone_s = [run_s("urban_canyon", bare, [name], repeats=3) for name in names]
    together_s = run_s("urban_canyon", bare, names, repeats=3)
    show("four policies paired, over the four alone", together_s / sum(alone_s), "times")
    show(
        "the same, with the channel taken off all but one",
        together_s / (sum(alone_s) - 3 * channel_s),
        "times",
    )
    script("corridor_scaling.py")


def policies():
    """Each policy's run beside the channel's cost, in a street and in a corridor; its training."""
    for name, duration_s in ("urban_canyon", 5), ("nr_corridor", 1):
        base = {"duration_s": duration_s, "warmup_s": 0, "bounds": []}
        run = simulation(
            name, base | {"policies": {"fixed": {"interval_ms": 1e7}}, "cqi.period_ms": None}
        )
        served_s, channel_s = run()["runs"]["served_s"][0], cpu_s(run, 2)
        show(
            f"{name}: channel, best pairs and slots",
            1000 * channel_s / served_s,
            "ms per vehicle-second",
        )
        for policy in POLICIES.built_in:
            if policy not in ("optimal", "wigig_sls"):
                added_s = run_s(name, base, [policy]) - channel_s
                show(f"{name}: {policy} adds", 1000 * added_s / served_s, "ms per vehicle-second")
    for policy in "fingerprint", "situational", "aperiodic_rl", "adaptive":
        built = ScenarioModel(api.load_scenario("urban_canyon", policies=[policy]))
        show(
            f"urban_canyon: training {policy}",
            cpu_s(lambda s=built, p=policy: train(plan_training(s, p))),
            "s",
        )
    show("wigig_street, 2 s", run_s("wigig_street", {"duration_s": 2}, ["wigig_sls"]), "s")
    show(
        "paper_beamwidth_exact with `optimal`", run_s("paper_beamwidth_exact", {}, ["optimal"]), "s"
    )


def channels():
    """The whole run of `exhaustive` and the bounds, by channel and traffic."""
    variants = {f"ray_traced, depth {depth}": {"channel.max_depth": depth} for depth in (1, 2, 3)}
    variants |= {kind: {"channel": kind} for kind in ("statistical", "path_loss")}
    variants["ray_traced with 100 Mbit/s of Poisson packets"] = {
        "traffic": {"kind": "poisson", "rate_mbps": 100}
    }
    for name, overrides in variants.items():
        run = simulation("urban_canyon", {"duration_s": 3} | overrides)
        show(name, 1000 * cpu_s(run, 2) / run()["runs"]["served_s"][0], "ms per vehicle-second")


def readers():
    """Synthetic FCD files, and the real maps and traces where they are present."""
    script("large_trace.py", 25, 250)
    script("large_trace.py", 10, 100, "--csv")
    for name in ("erlangen", "bologna") if SHARED.is_dir() else ():
        show(
            f"netsim check {name}.yaml",
            wall_s("check", HERE.parent / "reference" / f"{name}.yaml"),
            "s",
        )


def tools():
    """Data sets, evaluation, replay, Gymnasium and the report, small and large."""
    with tempfile.TemporaryDirectory() as folder:
        for rows in 500, 5000:
            log = Path(folder, f"{rows}.parquet")
            show(
                f"netsim dataset, {rows} rows",
                wall_s("dataset", "paper_situational", "--rows", rows, "--out", log),
                "s",
            )
            show(f"netsim evaluate, {rows} rows", wall_s("evaluate", log), "s")
        for replications in 2, 200:
            out, overrides = (
                Path(folder, str(replications)),
                {"duration_s": 1, "channel": "statistical"},
            )
            start_s = time.perf_counter()
            api.run(
                "urban_canyon",
                out,
                policies=["exhaustive"],
                overrides=overrides,
                replications=replications,
                report=False,
            )
            show(
                f"netsim.run, {replications} runs of 1 s, stored",
                time.perf_counter() - start_s,
                "s",
            )
            show(
                f"netsim.load_results, {replications} runs",
                cpu_s(lambda o=out: api.load_results(o).timeseries),
                "s",
            )
            show(f"netsim report, {replications} runs", wall_s("report", out), "s")
    from netsim.gym import BeamwidthEnv

    for name in "paper_beamwidth", "urban_canyon":
        env = BeamwidthEnv(scenario=name)
        env.action_space.seed(SEED)

        def play(env=env):
            env.reset(seed=SEED)
            for _ in range(1000):
                if any(env.step(env.action_space.sample())[2:4]):
                    env.reset()

        show(f"a step of Beamwidth-v0 in {name}", 1000 * cpu_s(play, 2), "µs")


def startup():
    """Wall time, on all cores."""
    show("netsim --help", wall_s("--help", repeats=5), "s")
    with tempfile.TemporaryDirectory() as cache:
        fresh = {"NETSIM_CACHE": cache, "NETSIM_MODELS": ""}
        show("netsim check urban_canyon, cold", wall_s("check", "urban_canyon", **fresh), "s")
        show("netsim check urban_canyon", wall_s("check", "urban_canyon", repeats=3, **fresh), "s")
    with tempfile.TemporaryDirectory() as cache:
        fresh = {"NETSIM_CACHE": cache, "NETSIM_MODELS": ""}
        show("the demo, cold: compiling and training", wall_s("run", "urban_canyon", **fresh), "s")
        show("the demo, warm", wall_s("run", "urban_canyon", repeats=2, **fresh), "s")


def accuracy():
    """What the default step, search period and pruning change, over 20 s of each scenario."""
    for name in "urban_canyon", "highway":

        def outcome(channel, name=name):
            levels_db = []
            run = simulation(
                name, {"duration_s": 20, "channel": channel}, ["exhaustive", "tracking"]
            )
            tables = run(
                lambda b: levels_db.append(
                    to_db(np.maximum(b.channels["best_snr"], 0.1))[b.channels["in_reach"]]
                )
            )
            return tables["runs"]["throughput_mbps"], np.concatenate(levels_db)

        rates, levels_db = outcome({})
        full_rates, full_db = outcome({"search_ms": 0, "max_paths": 100, "floor_db": 70})
        for share in 50, 99, 99.9:
            show(
                f"{name}: best SNR against a full search, {share}%",
                np.percentile(abs(levels_db - full_db), share),
                "dB",
            )
        others = {"a full search": full_rates} | {
            f"{ms} ms steps": outcome({"step_ms": ms})[0] for ms in (2.5, 1.25)
        }
        for label, other in others.items():
            show(
                f"{name}: throughput against {label}, at worst",
                100 * abs(rates / other - 1).max(),
                "%",
            )


def studies():
    """Two jobs against one, and memory."""
    for part in "jobs", "memory", "demo":
        script("studies.py", part)


SECTIONS = (
    ns3,
    sionna,
    environments,
    scaling,
    policies,
    channels,
    readers,
    tools,
    startup,
    accuracy,
    studies,
)

if __name__ == "__main__":
    named = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"no section {min(unknown)}; choose from {', '.join(named)}")
    netsim("run", "bench_street", "--set", "duration_s=0.2", "--no-report")  # compiles
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
    for name in sys.argv[1:] or named:
        print(f"{name}: {named[name].__doc__}", flush=True)
        named[name]()
