"""python compare.py [REPLICATIONS]: agent.npz against the best constant action and the demo."""

import sys

from agent import Constant, Trained

import netsim

if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 24

    # The constant is chosen on other seeds than those that judge it.
    constants = {str(move): Constant(move=move) for move in range(8)}
    tried = netsim.run(
        "urban_canyon", policies=constants, overrides={"seed": 1000, "bounds": []}
    ).summary
    move = int(tried.loc[tried["throughput_mbps"].idxmax(), "policy"])

    policies = dict.fromkeys(netsim.load_scenario("urban_canyon").policies) | {
        "ppo": Trained(file="agent.npz"),
        f"constant_{move}": Constant(move=move),
    }
    results = netsim.run(
        "urban_canyon",
        "results/ppo",
        policies=policies,
        overrides={"seed": 2000, "replications": replications, "baseline": "ppo"},
    )
    gaps = results.comparisons.query("metric == 'throughput_mbps'")
    print(results.summary[["policy", "throughput_mbps"]].to_string(index=False))
    print(gaps[["policy", "difference", "difference_ci95", "p_holm"]].to_string(index=False))
