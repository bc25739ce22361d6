"""Counts and lists within a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """As in "1 replication" and "2 replications"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """As in "a, b and c", with a count in place of a long tail."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
