"""The built-in policies, one a file, written against the public policy API only."""

from netsim.base.registry import Registry
from netsim.network.handles.policy import Policy

POLICIES = Registry(
    "policy",
    Policy,
    {
        "exhaustive": "netsim.policies.exhaustive:Exhaustive",
        "exhaustive_broadcast": "netsim.policies.exhaustive_broadcast:ExhaustiveBroadcast",
        "fixed": "netsim.policies.fixed:Fixed",
        "situational": "netsim.policies.situational:Situational",
        "aperiodic_rl": "netsim.policies.aperiodic.rl:AperiodicRl",
        "optimal": "netsim.policies.aperiodic.optimal:Optimal",
        "nr_ssb": "netsim.policies.nr_ssb:NrSsb",
        "wigig_sls": "netsim.policies.wigig_sls:WigigSls",
        "hierarchical": "netsim.policies.hierarchical:Hierarchical",
        "tracking": "netsim.policies.tracking:Tracking",
        "geometric": "netsim.policies.geometric:Geometric",
        "fingerprint": "netsim.policies.fingerprint:Fingerprint",
        "bandit": "netsim.policies.bandit:Bandit",
        "adaptive": "netsim.policies.adaptive:Adaptive",
        "predictive": "netsim.policies.predictive:Predictive",
    },
)
