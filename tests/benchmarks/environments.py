"""Decisions per CPU second in `Beams-v0` and, where it is installed, in mobile-env."""

import time

import gymnasium
import numpy as np
from timing import show

_ROUNDS = 12  # the cases take turns, so that a busy machine slows them alike


def _episodes(env, seeds, decisions_of, action=None):
    """Decisions and CPU seconds, with the resets and the sampling of actions."""
    decisions, start_s = 0, time.process_time()
    for seed in seeds:
        env.reset(seed=seed)
        is_over = False
        while not is_over:
            *_, has_ended, is_cut, info = env.step(
                env.action_space.sample() if action is None else action
            )
            decisions, is_over = decisions + decisions_of(info), has_ended or is_cut
    return decisions, time.process_time() - start_s


def environments():
    """Random actions, resets included. The peer needs `pip install mobile-env`."""
    ours, told = gymnasium.make("netsim.gym:Beams-v0"), lambda info: info["decisions"]
    cases = {
        "Beams-v0": (ours, 2, told, None),
        "Beams-v0, every link probing 12 pairs": (ours, 1, told, np.full(16, 2)),
        "Beams-v0, no link probing": (ours, 1, told, np.full(16, 0)),
    }
    try:
        peer = gymnasium.make("mobile_env:mobile-small-central-v0")
        cases["mobile-env"] = peer, 3, lambda _: peer.unwrapped.NUM_USERS, None
    except ImportError:
        print("  mobile-env skipped: it is not installed")
    totals = {name: np.zeros(2) for name in cases}
    for turn in range(1 + _ROUNDS):
        for name, (env, count, *rest) in cases.items():
            env.action_space.seed(turn)
            spent = _episodes(env, range(turn * count, (turn + 1) * count), *rest)
            totals[name] += np.multiply(spent, turn > 0)  # the first loads the kernels
    rates = {name: decisions / spent_s for name, (decisions, spent_s) in totals.items()}
    for name, rate in rates.items():
        show(name, rate / 1000, "thousand decisions per CPU s")
    if "mobile-env" in rates:
        show("Beams-v0 over mobile-env", rates["Beams-v0"] / rates["mobile-env"], "times")


if __name__ == "__main__":
    environments()
