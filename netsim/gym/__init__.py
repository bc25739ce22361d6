"""Gymnasium environments over any scenario. They need the extra `rl`.

env = gymnasium.make("netsim.gym:Beams-v0", scenario="urban_canyon")
"""

import gymnasium

from netsim.gym.beams import BeamsEnv
from netsim.gym.beamwidth import BeamwidthEnv
from netsim.policies.aperiodic.agent import AgentPolicy
from netsim.policies.beams.agent import BeamAgent
from netsim.policies.beams.slots import Orders, Slots

__all__ = ["AgentPolicy", "BeamAgent", "BeamsEnv", "BeamwidthEnv", "Orders", "Slots"]

gymnasium.register("Beams-v0", f"{__name__}:BeamsEnv")
gymnasium.register("Beamwidth-v0", f"{__name__}:BeamwidthEnv")
