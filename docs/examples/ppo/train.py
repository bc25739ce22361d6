"""python train.py [CPU_MINUTES]: PPO on Beams-v0, one network for all links. Writes agent.npz.

It needs `pip install stable-baselines3`, which brings PyTorch.
"""

import sys
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv


class EachLink(VecEnv):
    """Presents each slot of some worlds as one environment, whose episode is one link's life."""

    def __init__(self, worlds, seed):
        self.worlds, self.first_seed, one = worlds, seed, worlds[0]
        slots = len(worlds) * one.max_links
        super().__init__(slots, one.link_observation_space, one.link_action_space)

    def reset(self):
        self.seen = [
            world.reset(seed=self.first_seed + n)[0] for n, world in enumerate(self.worlds)
        ]
        return np.concatenate([seen["links"] for seen in self.seen])

    def step_async(self, actions):
        self.actions = actions.reshape(len(self.worlds), -1)

    def step_wait(self):
        rewards, dones, infos = [], [], []
        for n, world in enumerate(self.worlds):
            seen, _, _, is_over, info = world.step(self.actions[n])
            ended = info["ended"] | (self.seen[n]["mask"] == 0)
            # A link's share falls with the load. This brings its reward to about 1 at any load.
            rewards.append(info["rewards"] * info["decisions"] / 20)
            dones.append(ended | is_over)
            if is_over:
                infos += [
                    {"terminal_observation": row, "TimeLimit.truncated": not has_ended}
                    for row, has_ended in zip(seen["links"], ended, strict=True)
                ]
                seen, _ = world.reset()
            else:
                infos += [{}] * len(ended)
            self.seen[n] = seen
        rows = np.concatenate([seen["links"] for seen in self.seen])
        return rows, np.concatenate(rewards), np.concatenate(dones), infos

    def get_attr(self, name, indices=None):
        return [getattr(self.worlds[0], name)] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    def close(self):
        pass

    set_attr = env_method = None


def save(model):
    """Plain arrays. Loading SB3's own format unpickles, and so runs, what the file says."""
    layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    arrays = {f"weights{n}": layer.weight.detach().numpy() for n, layer in enumerate(layers)}
    arrays |= {f"biases{n}": layer.bias.detach().numpy() for n, layer in enumerate(layers)}
    np.savez("agent.npz", **arrays)


def left():
    """The share of the CPU time that is left, start-up included."""
    return max(1 - time.process_time() / budget_s, 0)


budget_s = 60 * float(sys.argv[1] if sys.argv[1:] else 10)
torch.set_num_threads(1)
worlds = [
    gymnasium.make("netsim.gym:Beams-v0", scenario="urban_canyon").unwrapped for _ in range(8)
]
model = PPO(
    "MlpPolicy",
    EachLink(worlds, seed=0),
    learning_rate=lambda _: 2e-3 * left(),
    n_steps=64,
    batch_size=1024,
    n_epochs=4,
    gamma=0.9,
    gae_lambda=0.7,
    ent_coef=0.003,
    seed=0,
)
while left() > 0.01:
    model.learn(model.n_steps * model.n_envs, reset_num_timesteps=False)
    save(model)
print(f"{model.num_timesteps:,} slot steps in {time.process_time():.0f} CPU seconds")
